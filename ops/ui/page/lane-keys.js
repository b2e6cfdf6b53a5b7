// The arrow keys on the timeline: up and down between lanes, left and right along one.

import { all } from "./dom.js";

/** @param {KeyboardEvent} press */
export function walkLanes({ key, target }) {
  if (!(target instanceof HTMLElement)) return false;
  const lane = /** @type {HTMLElement | null} */ (target.closest(".lane"));
  if (key === "ArrowDown" || key === "ArrowUp") {
    const lanes = all(document, ".lane");
    const next = lanes[(lane ? lanes.indexOf(lane) : -1) + (key === "ArrowDown" ? 1 : -1)];
    if (next) all(next, ".head")[0].focus();
    return Boolean(next);
  }
  if (lane && (key === "ArrowRight" || key === "ArrowLeft")) {
    const stops = all(lane, "[data-key]");
    stops.at((stops.indexOf(target) + (key === "ArrowRight" ? 1 : -1)) % stops.length)?.focus();
    return true;
  }
  return false;
}
