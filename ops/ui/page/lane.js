// One lane of the timeline, and those that it opens into.

/** @import {Lane, Mark, Params, Span} from "./types.js" */
/** @import {Stretch} from "./time.js" */
import { h, percent } from "./dom.js";
import { adjust, current, href } from "./route.js";
import { clock, duration, fractionOf, instant, iso } from "./time.js";
import { tipped } from "./tip.js";
import { actorOf, describe, glyph, hasChildren, hasConditions, kindAndNamespace, kindOf, nameOf } from "./words.js";

/** @typedef {{stretch: Stretch, width: number, until: number, open: string[]}} Scale width is in pixels */

const mostOpen = 20;
/** The server counts no further than this many others in a mark. */
const mostOthers = 9;
const letterWidth = 6.6;
const narrowest = 60;

/** @param {Params} params */
export function openLanes(params) {
  return params.open ? params.open.split(",") : [];
}

/**
 * @param {Lane} lane
 * @param {Scale} scale
 * @param {string[]} above the subjects of the lanes that it is in
 * @returns {HTMLElement[]}
 */
export function laneRows(lane, scale, above = []) {
  const path = [...above, lane.subject];
  const key = path.join(" ");
  // An outermost lane sums up those in it. One in between would only repeat them.
  /** @type {(marks?: Mark[]) => Mark[]} */
  const own = (marks = []) => marks.filter((mark) => !above.length || mark.subject === lane.subject);
  const changes = own(lane.changes);
  const troubles = own(lane.troubles);
  const spans = joined(lane.spans, scale);
  const items = [
    ...spans.flatMap((span, i) => (span.state === "gone" ? [] : [spanOf(span, spans[i + 1], scale, key)])),
    ...gather(troubles, scale, () => 14).map((marks) => troubleOf(marks, scale, key)),
    ...gather(changes, scale, (marks) => letterWidth * namesIn(marks).length + 18).map((marks) => changeOf(marks, scale, key)),
  ].sort((a, b) => Number(a.dataset.at) - Number(b.dataset.at));
  const classes = [
    "row lane", above.length ? "inner" : "outer", !hasConditions(lane.subject) && "plain", !hasChildren(lane.subject) && "leaf",
    changes.length && "marked", troubles.length && "troubled", lane.ailment && "ailing",
  ];
  return [
    h("div", { class: classes.filter(Boolean).join(" "), "--depth": above.length }, head(lane, scale, above, key), h("div", { class: "track" }, items)),
    ...(lane.children ?? []).flatMap((child) => laneRows(child, scale, path)),
    ...(lane.more ? [h("div", { class: "row rest muted", "--depth": path.length }, "There were more. Zoom in to see them.")] : []),
  ];
}

/**
 * @param {Lane} lane
 * @param {Scale} scale
 * @param {string[]} above
 * @param {string} key
 */
function head({ subject, spans, ailment }, { open }, above, key) {
  const last = spans.at(-1);
  const parent = above.length ? `${nameOf(above.at(-1) ?? "")}-` : "";
  const name = nameOf(subject);
  const content = [
    h("span", { class: "title" },
      h("span", { class: "name" }, parent && name.startsWith(parent) ? `…${name.slice(parent.length - 1)}` : name),
      h("small", {}, parent ? kindOf(subject) : kindAndNamespace(subject))),
    last && (hasConditions(subject) || last.state === "gone") &&
      h("span", { class: "now" }, last.wanted ? `${last.ready ?? 0}/${last.wanted}` : "", glyph(ailment ? "failing" : last.state)),
  ];
  const common = { class: "head", "data-key": key, title: name };
  if (parent || !hasChildren(subject)) return h("a", { ...common, href: href("event", { id: last?.event }) }, content);
  const isOpen = open.includes(subject);
  const toggled = isOpen ? open.filter((other) => other !== subject) : [...open, subject].slice(-mostOpen);
  return h("button", { ...common, type: "button", "aria-expanded": String(isOpen), click: () => adjust({ open: toggled.join(",") }) }, content);
}

/**
 * The attributes of a link to an event, at its place in a lane. Arrow keys reach it, not Tab.
 * @param {Span | Mark} to
 * @param {Scale} scale
 * @param {string} key
 */
function placed({ event, time }, { stretch }, key) {
  const at = fractionOf(stretch, instant(time));
  return { href: href("event", { id: event }), tabindex: -1, "data-key": `${key} ${event}`, "data-at": at, "--at": percent(at) };
}

/**
 * Joins each sliver to the span after it, if their state is the same, so that one rollout reads as one bar.
 * @param {Span[]} spans
 * @param {Scale} scale
 */
function joined(spans, { stretch, width }) {
  /** @type {Span[]} */
  const kept = [];
  for (const span of spans) {
    const last = kept.at(-1);
    const sliver = last && (instant(span.time) - instant(last.time)) / (stretch.to - stretch.from) < narrowest / width;
    if (sliver && last.state === span.state) kept[kept.length - 1] = { ...span, event: last.event, time: last.time };
    else kept.push(span);
  }
  return kept;
}

/**
 * @param {Span} span
 * @param {Span | undefined} next
 * @param {Scale} scale
 * @param {string} key
 */
function spanOf(span, next, scale, key) {
  const [start, end] = [instant(span.time), next ? instant(next.time) : scale.until];
  const share = Math.max(0, fractionOf(scale.stretch, end) - fractionOf(scale.stretch, start));
  const words = describe(span);
  const fits = share * scale.width > letterWidth * words.length + 24 && words !== "Idle";
  return h("a", {
    class: `span ${span.state}`, ...placed(span, scale, `${key} span`), "--share": percent(share),
    ...tipped(words, `From ${clock(start)}, for ${duration(Math.max(0, end - start))}${next ? "" : " so far"}`),
  }, fits && h("span", {}, words));
}

/**
 * Groups marks that would be drawn over each other.
 * @param {Mark[]} marks
 * @param {Scale} scale
 * @param {(group: Mark[]) => number} widthOf
 */
function gather(marks, { stretch, width }, widthOf) {
  /** @type {Mark[][]} */
  const groups = [];
  let left = -Infinity;
  for (const mark of marks) {
    const x = fractionOf(stretch, instant(mark.time)) * width;
    const group = groups.at(-1);
    // A label at the right edge is drawn leftwards, and so needs that room free too.
    if (group && Math.min(x, width - widthOf([mark])) < left + widthOf(group)) {
      group.push(mark);
    } else {
      groups.push([mark]);
      left = x;
    }
  }
  return groups;
}

/** @param {Mark[]} marks */
function namesIn(marks) {
  const actors = [...new Set(marks.map((mark) => actorOf(mark.actor ?? "")))];
  const shown = actors.slice(0, 2).map((name) => (name.length > 24 ? `${name.slice(0, 23)}…` : name)).join(", ");
  return actors.length > 2 ? `${shown} +${actors.length - 2}` : shown;
}

/** @param {Mark[]} marks */
function tipOf(marks) {
  const listed = marks.slice(0, 5);
  const others = marks.reduce((sum, mark) => sum + 1 + (mark.others ?? 0), -listed.length);
  const uncounted = marks.some((mark) => mark.others === mostOthers);
  return tipped(
    ...listed.map(({ time, label, subject, actor }) => `${clock(instant(time))}  ${label} ${nameOf(subject)}${actor ? `, by ${actorOf(actor)}` : ""}`),
    others > 0 && `and ${uncounted ? "at least " : ""}${others} more: zoom in to part them`);
}

/**
 * @param {Mark[]} marks
 * @param {Scale} scale
 * @param {string} key
 */
function troubleOf(marks, scale, key) {
  const latest = href("event", { id: marks.at(-1)?.event });
  return h("a", { class: "trouble", ...placed(marks[0], scale, `${key} trouble`), href: latest, ...tipOf(marks) }, glyph("failing"));
}

/**
 * @param {Mark[]} marks
 * @param {Scale} scale
 * @param {string} key
 */
function changeOf(marks, scale, key) {
  const place = placed(marks[0], scale, `${key} change`);
  const names = namesIn(marks);
  const leftwards = (1 - place["data-at"]) * scale.width < letterWidth * names.length + 14;
  const [from, to] = [marks[0], marks[marks.length - 1]].map(({ time }) => instant(time));
  if (to - from > 1) { // a click parts them
    const margin = (to - from) / 4 + 1;
    place.href = href("timeline", { ...current().params, from: iso(from - margin), to: iso(to + margin), last: "" });
  }
  return h("a", { class: leftwards ? "change leftwards" : "change", ...place, ...tipOf(marks) }, names);
}
