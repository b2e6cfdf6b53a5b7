// The rollout view: it finds the rollout that the address names, and what holds that up.

/** @import {Finding, Params, Replay, Rollout, View} from "./types.js" */
import { ask, askRollouts } from "./api.js";
import { h } from "./dom.js";
import { notice } from "./notices.js";
import { outcomeOf, rolloutReport } from "./report.js";
import { href } from "./route.js";
import { instant, iso } from "./time.js";
import { actorOf, describe, glyph, kindAndNamespace, nameOf, partsOf, prose, rollsOut } from "./words.js";

/** How many revisions are offered on each side of the one that is shown. */
const nearby = 4;

/** @returns {View} */
export function rolloutView() {
  /** @type {{params: Params, replay: Replay} | undefined} */
  let shown;
  return {
    async draw(params, signal) {
      const { of, request, revision } = params;
      if (!of) return picker(signal);
      const workload = partsOf(of);
      const [replay, rollouts] = await Promise.all([ask("replay", { ...workload, request, revision }, signal), askRollouts(workload, signal)]);
      const stretch = { from: replay.request.time, to: iso(instant(replay.until) + 1) };
      const [timeline, findings] = await Promise.all([
        ask("timeline", { ...workload, ...stretch, columns: "1000" }, signal),
        replay.end ? [] : ask("findings", workload, signal),
      ]);
      shown = { params, replay };
      const [first, last] = [replay.request.event, replay.steps.at(-1)?.event];
      return rolloutReport(replay, timeline.lanes[0]?.spans ?? [], {
        linkTo: (id) => href("event", { id }),
        actions: [
          h("a", { class: "button", "data-key": "play", href: href("map", { at: first, first, last, namespace: workload.namespace }) }, "On the slider"),
          h("a", { class: "button", "data-key": "lanes", href: href("timeline", { ...stretch, namespace: workload.namespace, open: of }) }, "On the timeline"),
        ],
        lead: [revisions(rollouts, replay), ...findings.filter(({ severity }) => severity === "stuck" || severity === "warning").map(findingOf)],
      });
    },

    stale: (params, news) => news || (shown?.params === params && shown.replay.outcome === "progressing"),
    pinned: (params) => (shown?.params === params ? { of: params.of, request: shown.replay.request.event } : params),
  };
}

/**
 * @param {Rollout[]} rollouts
 * @param {Rollout} shown
 */
function revisions(rollouts, shown) {
  const index = rollouts.findIndex(({ request }) => request.event === shown.request.event);
  return h("nav", { class: "revisions", "aria-label": "Revisions" },
    rollouts.slice(Math.max(0, index - nearby), index + nearby + 1).map((rollout) => {
      const { subject, revision, request } = rollout;
      const { state, words } = outcomeOf(rollout);
      return h("a", {
        href: href("rollout", { of: subject, request: request.event }), "data-key": `revision ${request.event}`,
        "aria-current": request.event === shown.request.event && "true",
      }, glyph(state), h("span", {}, h("strong", {}, `Revision ${revision}`), h("small", {}, `${actorOf(request.actor)} · ${words}`)));
    }));
}

/** @param {Finding} finding */
function findingOf({ stage, cause, next, evidence, log }) {
  return h("div", { class: "alert" }, glyph("failing"),
    h("div", {}, h("p", {}, h("strong", {}, `${stage}: `), cause), log?.lines && h("pre", {}, log.lines.join("\n")), h("p", { class: "muted" }, "Next: ", prose(next))),
    evidence && h("span", { class: "actions" }, h("a", { class: "button", "data-key": `evidence ${evidence}`, href: href("event", { id: evidence }) }, "Evidence")));
}

/** @param {AbortSignal} signal */
async function picker(signal) {
  const { lanes } = await ask("timeline", { from: "7d", columns: "1", lanes: "200" }, signal);
  const workloads = lanes.filter(({ subject }) => rollsOut(subject));
  if (!workloads.length) return notice("No rollouts", "There has been no Deployment, StatefulSet or DaemonSet this week that you may read.");
  return h("div", {}, h("h1", {}, "Choose a workload"), h("nav", { class: "revisions choices", "aria-label": "Workloads" },
    workloads.map(({ subject, spans, ailment }) => {
      const last = spans.at(-1) ?? { state: "gone" };
      return h("a", { href: href("rollout", { of: subject }), "data-key": subject }, glyph(ailment ? "failing" : last.state),
        h("span", {}, h("strong", {}, nameOf(subject)), h("small", {}, `${kindAndNamespace(subject)} · ${ailment?.label ?? describe(last)}`)));
    })));
}
