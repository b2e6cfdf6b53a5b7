// An event as one row of a list.

/** @import {Attributes} from "./dom.js" */
/** @import {Headline} from "./types.js" */
import { h } from "./dom.js";
import { clock, duration, instant } from "./time.js";
import { actorBadge, glyph, nameOf, typeOf } from "./words.js";

/**
 * @param {Headline} headline
 * @param {Attributes} attributes of the row, which is a link if they have an href
 * @param {number} [origin] from which its time is counted, if it is not to tell the time of day
 */
export function headlineRow({ event, withheld, time, type, subject, actor, reason, warning }, attributes, origin) {
  if (withheld) {
    const why = withheld === "hidden" ? "is hidden: you may not read its object" : "has been trimmed from the log";
    return h("li", {}, h("span", { ...attributes, class: "withheld", href: undefined }, `Event ${event} ${why}.`));
  }
  return h("li", {}, h("a", { "data-key": `event ${event}`, ...attributes },
    h("time", { datetime: time }, origin === undefined ? clock(instant(time)) : `+${duration(instant(time) - origin)}`),
    h("span", { class: "what" }, warning && glyph("failing"), h("strong", {}, typeOf(type)), " ", h("span", { class: "name" }, nameOf(subject))),
    actorBadge(actor),
    reason && h("span", { class: "reason" }, reason)));
}
