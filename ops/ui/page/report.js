// One rollout, drawn from answers that are at hand. The page and the self-contained file both show this.

/** @import {Child} from "./dom.js" */
/** @import {Replay, Rollout, Span, State} from "./types.js" */
import { fieldDiff } from "./diff.js";
import { card, folded, h, percent } from "./dom.js";
import { headlineRow } from "./headline.js";
import { footnote } from "./notices.js";
import { stageMeanings, stageTable } from "./stages.js";
import { duration, instant, stamp } from "./time.js";
import { waterfall } from "./waterfall.js";
import { actorBadge, because, counted, glyph, kindAndNamespace, nameOf } from "./words.js";

/** @typedef {(event: string) => string | undefined} Linker */

const mostSteps = 1000;

/**
 * @param {Rollout} rollout
 * @returns {{state: State, words: string}}
 */
export function outcomeOf({ outcome, stalled }) {
  if (stalled) return { state: "failing", words: outcome === "stalled" ? outcome : `stalled, then ${outcome}` };
  return { state: outcome === "completed" ? "ready" : outcome === "progressing" ? "changing" : "idle", words: outcome };
}

/**
 * @param {Replay} replay
 * @param {Span[]} conditions of its workload
 * @param {{linkTo?: Linker, actions?: Child[], lead?: Child[]}} page What only the live page has.
 */
export function rolloutReport(replay, conditions, { linkTo = () => undefined, actions = [], lead = [] } = {}) {
  const start = instant(replay.request.time);
  const steps = replay.steps.filter((step) => !step.routine);
  const pods = [...(replay.newPods ?? []), ...(replay.oldPods ?? [])];
  return h("article", { class: "report" },
    heading(replay, linkTo, actions),
    lead,
    waterfall(replay, conditions, linkTo),
    h("div", { class: "halves" },
      card("What changed", replay.changes?.length ? fieldDiff(replay.changes) : footnote("Nothing in the spec.")),
      card("Where the time went", timeSpent(replay))),
    pods.length > 0 && folded("The stages as a table", stageTable(pods)),
    folded("Every event", h("ol", { class: "headlines" }, steps.slice(0, mostSteps).map((step) => headlineRow(step, { href: linkTo(step.event) }, start))),
      steps.length > mostSteps && footnote(`These are the first ${mostSteps}. wake replay lists them all.`)),
    Boolean(replay.hidden) && footnote(`Left out, as you may not read their objects: ${counted(replay.hidden ?? 0, "event")}.`),
    replay.truncated && footnote("This rollout has more events than an answer holds."));
}

/**
 * @param {Replay} replay
 * @param {Linker} linkTo
 * @param {Child[]} actions
 */
function heading(replay, linkTo, actions) {
  const { subject, revision, request, origin, end, until } = replay;
  const { state, words } = outcomeOf(replay);
  const took = duration(instant(end?.time ?? until) - instant(request.time));
  const impersonator = request.request?.impersonator;
  return h("header", { class: "heading" },
    h("div", {},
      h("p", { class: "muted" }, kindAndNamespace(subject)),
      h("h1", {}, `${nameOf(subject)}, revision ${revision}`,
        h("span", { class: `outcome ${state}` }, glyph(state), `${words}${!end ? "," : words === "completed" ? " in" : " after"} ${took}${end ? "" : " so far"}`)),
      h("p", { class: "requested" }, "Requested by ", actorBadge(request.actor), impersonator && ` (impersonated by ${impersonator})`,
        origin && because(origin),
        ` at ${stamp(instant(request.time))}, in `, h("a", { href: linkTo(request.event), "data-key": "request" }, `event ${request.event}`))),
    h("span", { class: "actions" }, actions));
}

/** @param {Replay} replay */
function timeSpent({ spent }) {
  const most = spent?.[0]?.microseconds ?? 0;
  return h("div", { class: "spent" }, (spent ?? []).filter(({ microseconds }) => microseconds >= most / 200).flatMap(({ stage, microseconds }) => [
    h("span", {}, h("strong", {}, stage), " ", h("small", {}, stageMeanings.get(stage))),
    h("span", {}, h("i", { class: `stage-${stage}`, "--share": percent(microseconds / most) })),
    h("span", { class: "figure" }, duration(microseconds / 1000)),
  ]));
}
