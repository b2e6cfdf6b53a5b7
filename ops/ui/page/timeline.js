// The timeline: a lane for each workload, over a stretch of time.

/** @import {Lane, Params, Timeline, View} from "./types.js" */
import { ask } from "./api.js";
import { attention } from "./attention.js";
import { axis, gridLines } from "./axis.js";
import { byId, h } from "./dom.js";
import { laneRows, openLanes } from "./lane.js";
import { walkLanes } from "./lane-keys.js";
import { footnote, notice, partialNote } from "./notices.js";
import { adjust, queryOf } from "./route.js";
import { clockTicks, dateAndZone, duration, instant } from "./time.js";
import { timelineBar } from "./timeline-bar.js";
import { counted, glyph, hasConditions, stateWords } from "./words.js";
import { defaultLength, Zoom } from "./zoom.js";

const defaultLanes = 50;
const mostLanes = 400;
/** The pixels that a column takes, and that the lanes' names do in a window that has them beside the lanes. */
const columnWidth = 5;
const namesWidth = 330;

/** @returns {View} */
export function timelineView() {
  const zoom = new Zoom();
  const bar = timelineBar(zoom);
  let drawnAt = 0;
  return {
    bar: bar.element,
    fitted: true,

    async draw(params, signal) {
      bar.show(params);
      const whole = byId("view").clientWidth;
      const width = Math.max(200, whole > 760 ? whole - namesWidth : whole - 50);
      const timeline = await ask("timeline", question(params, width), signal);
      zoom.showing(params, timeline);
      bar.learn(timeline);
      drawnAt = Date.now();
      return timeline.lanes.length ? chart(timeline, params, width, zoom) : emptiness(timeline, params);
    },

    // With no news, a live timeline moves on only once that would show.
    stale: (params, news) => !params.to && (news || Date.now() - drawnAt > zoom.length / 500),
    pinned: (params) => ({ ...params, ...zoom.pinned() }),

    press(press) {
      if (press.key !== "/") return zoom.press(press) || walkLanes(press);
      bar.search.focus();
      return true;
    },
  };
}

/**
 * @param {Params} params
 * @param {number} width
 */
function question(params, width) {
  const { namespace, kind, actor, text, lanes, to } = params;
  const columns = String(Math.min(400, Math.round(width / columnWidth)));
  const query = queryOf({ from: params.from || params.last || defaultLength, to, namespace, resource: kind, actor, text, lanes, columns });
  for (const subject of openLanes(params)) query.append("open", subject);
  return query;
}

/**
 * @param {Timeline} timeline
 * @param {Params} params
 * @param {number} width
 * @param {Zoom} zoom
 */
function chart(timeline, params, width, zoom) {
  const stretch = { from: instant(timeline.from), to: instant(timeline.to) };
  const ticks = clockTicks(stretch, width / 110);
  const scale = { stretch, width, until: Math.min(stretch.to, instant(timeline.now)), open: openLanes(params) };
  const plot = h("div", { class: "plot" }, gridLines(ticks), h("div", { class: "brush", hidden: true }));
  const lanes = h("section", { class: "card chart lanes", "aria-label": "Lanes" },
    h("div", { class: "row heading" },
      h("div", { class: "head stretch" },
        h("strong", {}, `${counted(Number(timeline.through) - Number(timeline.after), "event")} in ${duration(stretch.to - stretch.from)}`),
        h("small", {}, dateAndZone(stretch.to))),
      h("div", { class: "track" }, activity(timeline.activity), axis(ticks))),
    plot,
    timeline.lanes.flatMap((lane, i) => [sectionBefore(timeline.lanes[i - 1], lane), ...laneRows(lane, scale)]));
  zoom.listen(lanes, plot);
  const bare = !params.kind && !params.text && !params.actor && timeline.lanes.every((lane) => lane.subject.startsWith("nodes/"));
  return h("div", {}, bare && emptiness(timeline, params), attention(timeline.lanes), lanes, legend(),
    timeline.more && moreLanes(params), partialNote(timeline.partial));
}

/**
 * A heading, where the lanes pass from workloads and all that is in trouble to nodes, or to other objects.
 * @param {Lane | undefined} previous
 * @param {Lane} lane
 */
function sectionBefore(previous, lane) {
  /** @param {Lane} each */
  const sectionOf = ({ subject, troubles, ailment }) =>
    troubles || ailment ? "" : subject.startsWith("nodes/") ? "Nodes" : hasConditions(subject) ? "" : "Other changes";
  return previous && sectionOf(previous) !== sectionOf(lane) && h("h2", { class: "row" }, sectionOf(lane));
}

/** @param {number[]} counts of events, by column */
function activity(counts) {
  const most = Math.max(1, ...counts);
  return h("div", { class: "activity", "aria-hidden": "true" }, counts.map((count) => h("i", { "--share": Math.sqrt(count / most) })));
}

function legend() {
  const states = /** @type {const} */ (["ready", "changing", "degraded", "failing", "stopping", "idle"]);
  return h("p", { class: "legend" },
    states.map((state) => h("span", {}, h("i", { class: `swatch ${state}` }), stateWords[state])),
    h("span", {}, glyph("failing"), "Trouble"),
    h("span", { class: "hint" }, "Drag to zoom. Click the axis to see the cluster at that moment."));
}

/** @param {Params} params */
function moreLanes(params) {
  const lanes = Number(params.lanes || defaultLanes);
  const more = () => adjust({ lanes: String(Math.min(mostLanes, 2 * lanes)) });
  return footnote("There are more lanes. Those in trouble come first, and a filter finds the rest. ",
    lanes < mostLanes && h("button", { type: "button", "data-key": "more", click: more }, "Show more"));
}

/**
 * @param {Timeline} timeline
 * @param {Params} params
 */
function emptiness(timeline, { namespace, kind, actor, text, to }) {
  if (kind || actor || text) return notice("Nothing matches", "No lane in this stretch of time passes the filters.");
  if (timeline.partial) return notice("Forbidden: there is nothing here that you may read", "If you have rights in one namespace, name it above.");
  if (to) return notice("Nothing existed then", "There were no workloads in this stretch of time.");
  return notice(namespace ? `The namespace ${namespace} is empty` : "This cluster is empty", "Workloads appear here as soon as they are applied.");
}
