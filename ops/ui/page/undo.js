// The command that would undo an event. The page only shows it.

/** @import {Story} from "./types.js" */
import { copy } from "./copy.js";
import { card, h } from "./dom.js";
import { footnote } from "./notices.js";
import { actorOf, kinds, partsOf } from "./words.js";

/**
 * Some kinds' names may hold anything, and the command is going to be pasted into a shell.
 * @param {string} word
 */
function quoted(word) {
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {Story} story */
export function undoCard(story) {
  const { subject, to, obstacle } = story.undo;
  if (!subject) return card("Undo", footnote(obstacle));
  const { resource, namespace, name } = partsOf(subject);
  const kind = resource === "persistentvolumeclaims" ? "pvc" : (kinds.get(resource)?.toLowerCase() ?? resource);
  const command = ["wake restore", quoted(`${kind}/${name}`), namespace && `-n ${namespace}`, `--to ${to}`].filter(Boolean).join(" ");
  const button = h("button", { type: "button", click: () => void copy(button, command) }, "Copy");
  const root = story.causes[0] ?? story;
  const written = resource === "namespaces" ? h("strong", {}, `${name}, and all that people had put in it,`) : name;
  return card("Undo", h("div", { class: "command" }, h("code", {}, command), button),
    footnote("This writes ", written, ` as it was before event ${root.event}, by ${actorOf(root.actor)}, and so takes back any later change to it too. Add `,
      h("code", {}, "--dry-run"), " to look first."));
}
