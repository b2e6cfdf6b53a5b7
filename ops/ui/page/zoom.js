// Moving through time on the timeline: by key, by wheel and by dragging.

/** @import {Params, Timeline} from "./types.js" */
import { percent } from "./dom.js";
import { adjust, current, href } from "./route.js";
import { day, hour, instant, iso } from "./time.js";

export const defaultLength = "1h";
const shortest = 5;
const longest = 3650 * day;
/** A press that moves fewer pixels is a click. */
const slack = 6;

/**
 * How far across a box the pointer is, from 0 to 1.
 * @param {DOMRect} box
 * @param {MouseEvent} pointer
 */
function across({ left, width }, { clientX }) {
  return Math.min(1, Math.max(0, (clientX - left) / width));
}

export class Zoom {
  from = Date.now() - hour;
  to = Date.now();
  began = 0;
  now = Date.now();

  get length() {
    return this.to - this.from;
  }

  /**
   * Takes up the stretch of an answer, unless a gesture has moved on since its question.
   * @param {Params} asked
   * @param {Timeline} timeline
   */
  showing(asked, timeline) {
    [this.began, this.now] = [instant(timeline.began), instant(timeline.now)];
    if (asked === current().params) [this.from, this.to] = [instant(timeline.from), instant(timeline.to)];
  }

  pinned() {
    return { from: iso(this.from), to: iso(Math.ceil(this.to)), last: "" };
  }

  /**
   * Shows a stretch, or the nearest that the log has. One that reaches the present follows it.
   * @param {number} from
   * @param {number} length
   * @param {{step?: boolean}} [how]
   */
  show(from, length, how) {
    length = Math.round(Math.min(longest, Math.max(shortest, length)));
    this.to = Math.min(this.now, Math.round(Math.max(from, this.began)) + length);
    this.from = this.to - length;
    adjust(this.to < this.now ? this.pinned() : { from: "", to: "", last: `${length}ms` }, how);
  }

  /**
   * @param {number} factor by which the stretch grows
   * @param {number} around the fraction of it that stays in place
   */
  by(factor, around = current().params.to ? 1 / 2 : 1) {
    this.show(this.from + around * this.length * (1 - factor), this.length * factor);
  }

  /** @param {number} share of the stretch */
  pan(share) {
    this.show(this.from + share * this.length, this.length);
  }

  toggleLive() {
    adjust(current().params.to ? { from: "", to: "", last: "" } : this.pinned(), { step: true });
  }

  /** @param {KeyboardEvent} press */
  press({ key, target }) {
    const focus = target instanceof HTMLElement && target.dataset.at ? Number(target.dataset.at) : undefined;
    if (key === "+" || key === "=") this.by(1 / 2, focus);
    else if (key === "-") this.by(2, focus);
    else if (key === "[") this.pan(-1 / 4);
    else if (key === "]") this.pan(1 / 4);
    else if (key === "0") adjust({ from: "", to: "", last: "" }, { step: true });
    else return false;
    return true;
  }

  /**
   * @param {HTMLElement} chart
   * @param {HTMLElement} plot the part of it that time runs across
   */
  listen(chart, plot) {
    chart.addEventListener("wheel", (wheel) => {
      const factor = Math.exp(Math.max(-50, Math.min(50, wheel.deltaY)) / 100);
      if (wheel.ctrlKey || wheel.metaKey) this.by(factor, across(plot.getBoundingClientRect(), wheel));
      else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) this.pan(wheel.deltaX / plot.clientWidth);
      else return;
      wheel.preventDefault();
    }, { passive: false });
    chart.addEventListener("dragstart", (drag) => drag.preventDefault());
    chart.addEventListener("pointerdown", (down) => {
      if (down.button === 0 && down.target instanceof Element && down.target.closest(".track")) {
        this.drag(down, plot, Boolean(down.target.closest(".heading")));
      }
    });
  }

  /**
   * @param {PointerEvent} down
   * @param {HTMLElement} plot
   * @param {boolean} onAxis
   */
  drag(down, plot, onAxis) {
    const [box, brush] = [plot.getBoundingClientRect(), /** @type {HTMLElement} */ (plot.lastElementChild)];
    const ending = new AbortController();
    const { signal } = ending;
    const start = across(box, down);
    let [left, width] = [start, 0];
    signal.addEventListener("abort", () => (brush.hidden = true));
    addEventListener("pointermove", (move) => {
      const end = across(box, move);
      [left, width] = [Math.min(start, end), Math.abs(end - start)];
      brush.hidden = Math.abs(move.clientX - down.clientX) < slack;
      Object.assign(brush.style, { left: percent(left), width: percent(width) });
    }, { signal });
    addEventListener("pointercancel", () => ending.abort(), { signal });
    addEventListener("pointerup", () => {
      const time = this.from + left * this.length;
      if (!brush.hidden) {
        brush.closest(".chart")?.addEventListener("click", (click) => click.preventDefault(), { once: true });
        this.show(time, width * this.length, { step: true });
      } else if (onAxis) {
        location.hash = href("map", { at: iso(Math.ceil(time)), namespace: current().params.namespace });
      }
      ending.abort();
    }, { signal });
  }
}
