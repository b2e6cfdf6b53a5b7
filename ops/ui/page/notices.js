// What the page says when it has nothing, or not all, to show.

/** @import {Refusal} from "./api.js" */
/** @import {Child} from "./dom.js" */
import { h } from "./dom.js";

/**
 * @param {string} title
 * @param {Child[]} details
 */
export function notice(title, ...details) {
  return h("section", { class: "notice", role: "status" }, h("h2", {}, title), h("p", {}, details));
}

/** @param {Child[]} text */
export function footnote(...text) {
  return h("p", { class: "footnote" }, text);
}

/** @param {boolean | undefined} partial */
export function partialNote(partial) {
  return Boolean(partial) && footnote("You may not read all of the cluster. This is the part that you may.");
}

/**
 * @param {Refusal} refusal
 * @param {string} [namespace] that was asked about
 */
export function refusalNotice({ reason, message, disconnected }, namespace) {
  if (disconnected) return notice("Nothing to show without a connection", "This view will load by itself once that is back.");
  switch (reason) {
    case "NeedsToken":
      return notice("This browser has not been let in", "Open the last URL that ", h("code", {}, "wake ui"), " printed, and then this link again.");
    case "Unauthorized":
      return notice("The cluster does not accept your credentials", message);
    case "Forbidden":
      return notice(namespace ? `Forbidden: you may not read the namespace ${namespace}` : "Forbidden: you may not read this", message);
    case "Expired":
      return notice("That is no longer on the log", message);
    case "NotFound":
      return notice("The log has no such thing", message);
    case "BadRequest":
      return notice("The log cannot show that", message);
    default:
      return notice("The cluster could not answer", message);
  }
}

/** @param {Refusal} refusal */
export function connectionNotice({ reason }) {
  const what = reason === "Stopped" ? "wake ui has stopped" : "The cluster does not answer";
  return h("p", {}, h("strong", {}, "Connection lost."), ` ${what}, so what you see may be out of date. Trying again…`);
}
