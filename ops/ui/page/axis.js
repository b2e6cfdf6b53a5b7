// The marks of time on a chart.

/** @import {Tick} from "./time.js" */
import { h, percent } from "./dom.js";

/** @param {Tick[]} ticks */
export function axis(ticks) {
  const roomy = ticks.filter(({ at }) => at < 0.975);
  return h("div", { class: "axis", "aria-hidden": "true" }, roomy.map(({ at, label }) => h("span", { "--at": percent(at) }, label)));
}

/** @param {Tick[]} ticks */
export function gridLines(ticks) {
  return ticks.map(({ at }) => h("i", { class: "grid", "--at": percent(at) }));
}
