// What is wrong now, said in words above the lanes.

/** @import {Lane} from "./types.js" */
import { h } from "./dom.js";
import { footnote } from "./notices.js";
import { href } from "./route.js";
import { clock, instant } from "./time.js";
import { actorBadge, counted, glyph, kindOf, nameOf, rollsOut } from "./words.js";

const mostShown = 3;

/** @param {Lane[]} lanes */
export function attention(lanes) {
  const ailing = lanes.filter((lane) => lane.ailment);
  return ailing.length > 0 && h("section", { class: "attention", "aria-label": "Failing" },
    ailing.slice(0, mostShown).map(alert),
    ailing.length > mostShown && footnote(`And ${counted(ailing.length - mostShown, "other")}, at the top of the lanes.`));
}

/** @param {Lane} lane */
function alert({ subject, ailment, changes = [] }) {
  if (!ailment) return undefined;
  const change = changes.findLast((c) => c.subject === subject && Number(c.event) < Number(ailment.event));
  /** @type {(label: string, to: string) => HTMLElement} */
  const link = (label, to) => h("a", { class: "button", href: to, "data-key": `${label} ${subject}` }, label);
  return h("div", { class: "alert" },
    glyph("failing"),
    h("p", {},
      h("strong", {}, `${nameOf(subject)}: ${ailment.label}`),
      ailment.subject !== subject && ` in ${kindOf(ailment.subject).toLowerCase()} ${nameOf(ailment.subject)}`,
      change && h("span", { class: "muted" }, " · last changed by ", actorBadge(change.actor ?? ""), ` at ${clock(instant(change.time)).slice(0, 8)}`)),
    h("span", { class: "actions" },
      link("What led to it", href("event", { id: ailment.event })),
      rollsOut(subject) && link("Rollout", href("rollout", { of: subject }))));
}
