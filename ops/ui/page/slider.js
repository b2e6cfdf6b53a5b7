// The controls of the time slider. It moves by events, not by seconds, so that no quiet hour takes up room.

/** @import {ClusterMap, Params} from "./types.js" */
import { h, percent } from "./dom.js";
import { fillFields, textField } from "./fields.js";
import { adjust, current } from "./route.js";
import { clock, dateAndZone, instant, second } from "./time.js";
import { partsOf } from "./words.js";

const zoomStep = 4;
const fewestEvents = 20;

export class Slider {
  /** @type {ClusterMap | undefined} */
  map;
  playing = false;
  timer = 0;

  range = h("input", { type: "range", "aria-label": "Moment", input: () => this.jump(this.range.value) });
  time = h("strong", { class: "clock" });
  date = h("span", { class: "muted" });
  play = h("button", { type: "button", class: "primary play", click: () => this.setPlaying(!this.playing) }, "Play");
  speed = h("select", { "aria-label": "Speed" }, [1, 4, 16].map((n) => h("option", { value: n, selected: n === 4 }, `${n} a second`)));
  live = h("button", { type: "button", class: "live", click: () => this.jump(current().params.at ? "" : this.map?.seq) }, "Live");
  namespace = textField("namespace", "Namespace", "All namespaces");
  goTo = h("input", { "aria-label": "Go to an event, a time or an age", placeholder: "Go to 812, or 10m", change: () => this.jump(this.goTo.value.trim()) });
  element = h("section", { class: "card slider" },
    h("div", { class: "bar" },
      h("span", { class: "moment" }, this.time, this.date), this.namespace.element, h("span", { class: "field" }, this.goTo), this.live),
    h("div", { class: "bar" },
      this.play,
      h("span", { class: "segments" },
        h("button", { type: "button", "aria-label": "Previous event", click: () => this.stepByHand(-1) }, "←"),
        h("button", { type: "button", "aria-label": "Next event", click: () => this.stepByHand(1) }, "→")),
      this.range,
      h("span", { class: "segments" },
        h("button", { type: "button", "aria-label": "Spread the slider over more events", click: () => this.zoom(zoomStep) }, "−"),
        h("button", { type: "button", "aria-label": "Spread the slider over fewer events", click: () => this.zoom(1 / zoomStep) }, "+")),
      this.speed));

  /** @param {Params} params */
  asking(params) {
    fillFields(this.element, params);
    this.live.ariaPressed = String(!params.at);
  }

  /**
   * @param {Params} asked
   * @param {ClusterMap} map
   * @param {AbortSignal} leaving
   */
  showing(asked, map, leaving) {
    const time = instant(map.time);
    this.map = map;
    this.namespace.suggest([...map.pods, ...map.services].map(({ subject }) => partsOf(subject).namespace));
    this.time.textContent = clock(time);
    // The address may narrow the slider to some events, for as long as the moment is among them.
    const narrowed = Number(asked.first) <= Number(map.seq) && Number(map.seq) <= Number(asked.last);
    const [min, max] = narrowed ? [Math.max(Number(asked.first), Number(map.first)), Math.min(Number(asked.last), Number(map.last))] : [Number(map.first), Number(map.last)];
    this.date.textContent = `${dateAndZone(time)} · event ${map.seq} of ${narrowed ? `${min} to ${max}` : max}`;
    Object.assign(this.range, { min, max, ariaValueText: `Event ${map.seq}, at ${clock(time)}` });
    if (asked === current().params) this.range.value = map.seq;
    const share = (Number(this.range.value) - min) / Math.max(1, max - min);
    this.range.style.setProperty("--at", percent(share));
    clearTimeout(this.timer);
    if (this.playing) this.timer = setTimeout(() => leaving.aborted || this.advance() || this.setPlaying(false), second / Number(this.speed.value));
  }

  /** @param {number} factor by which the events that the slider spans grow in number */
  zoom(factor) {
    if (!this.map) return;
    const [here, min, max] = [this.map.seq, this.range.min, this.range.max].map(Number);
    const reach = Math.ceil(Math.max(fewestEvents, (max - min) * factor) / 2);
    const whole = here - reach <= Number(this.map.first) && here + reach >= Number(this.map.last);
    adjust(whole ? { first: "", last: "" } : { first: String(Math.max(0, here - reach)), last: String(here + reach) });
  }

  /** Steps on, unless the slider is at its end. */
  advance() {
    return Number(this.map?.seq) < Number(this.range.max) && this.step(1);
  }

  /** @param {string | undefined} at a moment, or "" for the present */
  jump(at) {
    this.setPlaying(false);
    adjust({ at });
  }

  /**
   * Goes to the next event that the map would list, and reports whether there is one.
   * @param {1 | -1} direction
   */
  step(direction) {
    if (!this.map) return false;
    // Keys may repeat faster than answers come, so the address can be ahead of the map.
    const here = Number(current().params.at) || Number(this.map.seq);
    const known = [...this.map.earlier, ...this.map.later].map(({ event }) => Number(event));
    const next = direction > 0 ? known.find((seq) => seq > here) : known.findLast((seq) => seq < here);
    if (next) adjust({ at: String(next) });
    return Boolean(next);
  }

  /** @param {1 | -1} direction */
  stepByHand(direction) {
    this.setPlaying(false);
    this.step(direction);
  }

  /** @param {boolean} playing At the end, it starts over. */
  setPlaying(playing) {
    clearTimeout(this.timer);
    this.playing = playing;
    this.play.textContent = playing ? "Pause" : "Play";
    if (playing && !this.advance()) adjust({ at: this.range.min });
  }

  /** @param {KeyboardEvent} press */
  press({ key, target }) {
    if (key === "ArrowLeft") this.stepByHand(-1);
    else if (key === "ArrowRight") this.stepByHand(1);
    else if (key === "+" || key === "=") this.zoom(1 / zoomStep);
    else if (key === "-") this.zoom(zoomStep);
    else if (key === "0") this.jump("");
    else if (key === " " && !(target instanceof HTMLButtonElement)) this.setPlaying(!this.playing);
    else return false;
    return true;
  }
}
