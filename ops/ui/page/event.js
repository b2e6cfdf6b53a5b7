// The event view: one event, with its causes above and its effects below.

/** @import {Headline, Story, View} from "./types.js" */
import { ask } from "./api.js";
import { fieldDiff, unifiedDiff } from "./diff.js";
import { card, h } from "./dom.js";
import { headlineRow } from "./headline.js";
import { logsCard } from "./logs.js";
import { footnote, notice } from "./notices.js";
import { href } from "./route.js";
import { instant, stamp } from "./time.js";
import { undoCard } from "./undo.js";
import { actorBadge, because, counted, isPerson, kindAndNamespace, kindOf, nameOf, partsOf } from "./words.js";

const deepestIndent = 6;
const fewChanges = 4;

/** @returns {View} */
export function eventView() {
  let shown = "";
  return {
    async draw({ id }, signal) {
      if (!id) return latestChanges(signal);
      const story = await ask("story", { id }, signal);
      if (shown !== id) scrollTo(0, 0);
      shown = id;
      return h("article", {}, heading(story),
        h("div", { class: "columns" },
          h("div", { class: "chain" }, causes(story), itself(story), effects(story)),
          h("div", {}, undoCard(story), story.logs && logsCard(story, story.logs, signal))));
    },
    stale: ({ id }, news) => news && !id,
  };
}

/** @param {Story} story */
function heading({ event, type, subject, actor, time, causes: [root], rollout }) {
  const { namespace } = partsOf(subject);
  const behind = root && !root.withheld && root.actor !== actor && isPerson(root.actor);
  return h("header", { class: "heading" },
    h("div", {},
      h("p", { class: "muted" }, `Event ${event} · ${kindAndNamespace(subject)}`),
      h("h1", {}, `${type} `, h("span", { class: "name" }, nameOf(subject))),
      h("p", { class: "requested" }, "By ", actorBadge(actor),
        behind && because(root), ` at ${stamp(instant(time))}`)),
    h("span", { class: "actions" },
      rollout && h("a", { class: "button", href: href("rollout", { of: rollout.subject, request: rollout.event }) }, "Its rollout"),
      h("a", { class: "button", href: href("map", { at: event, namespace }) }, "The cluster then")));
}

/** @param {Headline} headline */
function linkTo({ event }) {
  return { href: href("event", { id: event }) };
}

/** @param {Story} story */
function causes(story) {
  if (story.causes.length) return card("Causes", h("ol", { class: "headlines causes" }, story.causes.map((cause) => headlineRow(cause, linkTo(cause)))));
  if (story.request) return card("Causes", footnote("None: a request starts its own chain."));
  return card("Causes", footnote("None: nothing asked for this.", story.origin && ` The ${kindOf(story.subject)} itself goes back to:`),
    story.origin && h("ol", { class: "headlines" }, headlineRow(story.origin, linkTo(story.origin))));
}

/** @param {Story} story */
function itself({ reason, request, notices = [], difference, status = [] }) {
  /** @type {(term: string, text?: string) => HTMLElement[]} */
  const fact = (term, text) => (text ? [h("dt", {}, term), h("dd", {}, text)] : []);
  const verb = [request?.verb, request?.subresource, request?.address && `from ${request.address}`].filter(Boolean).join(" ");
  const section = card("This event",
    h("dl", { class: "facts" },
      fact("Why", reason), fact("Request", verb), fact("Impersonated by", request?.impersonator),
      fact("The client says", request?.hints?.command ?? request?.hints?.userAgent),
      notices.filter(({ message }) => message !== reason).flatMap((each) => fact(each.reason, each.message))),
    difference?.hunks && unifiedDiff(difference.hunks),
    difference?.forgotten && footnote("Whether the Secret’s values changed cannot be told, since they have been forgotten."),
    status.length > 0 && h("details", { open: status.length <= fewChanges },
      h("summary", {}, `${counted(status.length, "change")} of status`), fieldDiff(status)));
  section.classList.add("itself");
  return section;
}

/**
 * Lists each effect under its own cause.
 * @param {Story} story
 */
function effects(story) {
  if (!story.effects.length && !story.more) return card("Effects", footnote("None."));
  const byCause = Map.groupBy(story.effects, ({ cause }) => cause);
  const start = instant(story.time);
  /** @type {(cause: string, depth: number) => HTMLElement[]} */
  const under = (cause, depth) => (byCause.get(cause) ?? []).flatMap((effect) =>
    [headlineRow(effect, { ...linkTo(effect), "--depth": Math.min(depth, deepestIndent) }, start), ...under(effect.event, depth + 1)]);
  return card(counted(story.effects.length, "effect"), h("ol", { class: "headlines effects" }, under(story.event, 0)),
    story.more && footnote("There may be more, which ", h("code", {}, `wake log --root ${story.causes[0]?.event ?? story.event}`), " lists."));
}

/** @param {AbortSignal} signal */
async function latestChanges(signal) {
  const { lanes } = await ask("timeline", { from: "7d", columns: "1" }, signal);
  const changes = lanes.flatMap((lane) => lane.changes ?? []).sort((a, b) => Number(b.event) - Number(a.event));
  if (!changes.length) return notice("No changes", "Nobody has changed anything this week that you may read.");
  return h("div", {}, h("h1", {}, "Choose an event"), card("The latest change by each person to each object", h("ol", { class: "headlines" },
    changes.map((change) => ({ ...change, type: change.label, actor: change.actor ?? "" })).map((change) => headlineRow(change, linkTo(change))))));
}
