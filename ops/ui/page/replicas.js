// Ready replicas over the time of a rollout, as a row of its waterfall.

/** @import {Stretch} from "./time.js" */
/** @import {Replay, Span} from "./types.js" */
import { h, percent, svg } from "./dom.js";
import { fractionOf, instant } from "./time.js";

/** @typedef {{time: number, count: number}} Point */

/**
 * @param {Replay} replay
 * @param {Span[]} conditions of the workload
 * @param {Stretch} stretch
 */
export function replicaChart(replay, conditions, stretch) {
  const ready = conditions.map(({ time, ready = 0 }) => ({ time: instant(time), count: ready }));
  const wanted = conditions.map(({ time, wanted = 0 }) => ({ time: instant(time), count: wanted }));
  const readied = new Set(replay.newPods?.map((pod) => pod.ready));
  const fresh = replay.steps.filter(({ event }) => readied.has(event)).map(({ time }, i) => ({ time: instant(time), count: i + 1 }));
  const top = [...ready, ...wanted, ...fresh].reduce((most, { count }) => Math.max(most, count), 1);

  /** @param {Point[]} points */
  const steps = (points) => {
    const before = points.findLast(({ time }) => time <= stretch.from)?.count ?? 0;
    const later = points.filter(({ time }) => time > stretch.from);
    return `M0 ${top - before}${later.map(({ time, count }) => `H${fractionOf(stretch, time)}V${top - count}`).join("")}H1`;
  };
  const counts = ready.map(({ count }) => count).filter((count, i, all) => count !== all[i - 1]);
  const levels = top <= 5 ? Array.from({ length: top }, (_, i) => i + 1) : [Math.round(top / 2), top];
  /** @type {(series: string, words: string) => HTMLElement} */
  const key = (series, words) => h("small", {}, h("i", { class: `key ${series}` }), words);
  return h("div", { class: "row replicas" },
    h("div", { class: "head" }, h("h3", {}, "Ready replicas"), key("all", "all that are ready"), key("fresh", "new ones"), key("wanted", "wanted")),
    h("div", { class: "track" },
      svg("svg", { viewBox: `0 0 1 ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": `Ready replicas: ${counts.slice(0, 40).join(", ")}` },
        svg("path", { class: "area", d: `${steps(ready)}V${top}H0Z` }),
        svg("path", { class: "fresh", d: `${steps(fresh)}V${top}H0Z` }),
        svg("path", { class: "all", d: steps(ready) }),
        svg("path", { class: "wanted", d: steps(wanted) })),
      [0, ...levels].map((level) => h("small", { class: "level", "aria-hidden": "true", "--share": percent(level / top) }, String(level)))));
}
