// The timeline's filters, and its choice of a stretch of time.

/** @import {Params, Timeline} from "./types.js" */
/** @import {Zoom} from "./zoom.js" */
import { h } from "./dom.js";
import { fillFields, textField } from "./fields.js";
import { adjust } from "./route.js";
import { kinds } from "./words.js";
import { defaultLength } from "./zoom.js";

const presets = Object.entries({ "5m": "5 min", "1h": "Hour", "1d": "Day", "30d": "Month", "3650d": "All" });

/** @param {Zoom} zoom */
export function timelineBar(zoom) {
  const text = textField("text", "Search", "Name, or trouble");
  const namespace = textField("namespace", "Namespace", "All namespaces");
  const actor = textField("actor", "Changed by", "Anyone");
  const kind = h("select", { name: "kind", "aria-label": "Kind", change: () => adjust({ kind: kind.value }) },
    h("option", { value: "" }, "All kinds"), [...kinds].map(([value, name]) => h("option", { value }, name)));
  const lengths = presets.map(([last, label]) =>
    h("button", { type: "button", value: last, click: () => adjust({ last, from: "", to: "" }, { step: true }) }, label));
  const live = h("button", { type: "button", class: "live", click: () => zoom.toggleLive() }, "Live");
  const element = h("div", { class: "bar" },
    text.element, namespace.element, kind, actor.element,
    h("span", { class: "segments lengths", role: "group", "aria-label": "Show the last" }, lengths),
    h("span", { class: "segments" },
      h("button", { type: "button", "aria-label": "Zoom out", click: () => zoom.by(2) }, "−"),
      h("button", { type: "button", "aria-label": "Zoom in", click: () => zoom.by(1 / 2) }, "+")),
    live);
  return {
    element,
    search: text.input,

    /** @param {Params} params */
    show(params) {
      fillFields(element, params);
      live.ariaPressed = String(!params.to);
      for (const button of lengths) button.ariaPressed = String(!params.to && button.value === (params.last || defaultLength));
    },

    /** @param {Timeline} timeline */
    learn({ lanes, namespaces }) {
      namespace.suggest(namespaces);
      actor.suggest(lanes.flatMap((lane) => lane.changes ?? []).map((change) => change.actor ?? ""));
    },
  };
}
