// Differences, with a sign on each line as well as a colour.

/** @import {FieldChange} from "./types.js" */
import { h } from "./dom.js";

/** @param {string} line of a unified diff */
function diffLine(line) {
  if (line.startsWith("@@")) return h("span", { class: "gap" }, "⋯");
  if (line.startsWith("+")) return h("ins", {}, line);
  return h(line.startsWith("-") ? "del" : "span", {}, line);
}

/** @param {string} hunks */
export function unifiedDiff(hunks) {
  return h("pre", { class: "diff", tabindex: 0 }, hunks.trimEnd().split("\n").slice(1).map(diffLine));
}

/** @param {FieldChange[]} changes */
export function fieldDiff(changes) {
  /** @type {(sign: string, value: unknown) => HTMLElement | false} */
  const side = (sign, value) => value !== undefined && diffLine(`${sign} ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return h("pre", { class: "diff", tabindex: 0 },
    changes.flatMap((change) => [h("span", { class: "path" }, change.path), side("-", change.old), side("+", change.new)]));
}
