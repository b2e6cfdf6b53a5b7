// Controls that each stand for one parameter of the address.

/** @import {Params} from "./types.js" */
import { all, h } from "./dom.js";
import { adjust } from "./route.js";

/**
 * A box to type in, with suggestions. A name counts once it is whole; a search counts as it is typed.
 * @param {string} name of the parameter
 * @param {string} label
 * @param {string} placeholder
 */
export function textField(name, label, placeholder) {
  const suggestions = h("datalist", { id: `${name}-suggestions` });
  const input = h("input", { type: "search", name, list: suggestions.id, placeholder, "aria-label": label, autocomplete: "off", spellcheck: "false" });
  const values = () => [...suggestions.options].map((option) => option.value);
  const commit = () => adjust({ [name]: input.value.trim() });
  input.addEventListener("change", commit);
  input.addEventListener("input", () => (name === "text" || ["", ...values()].includes(input.value)) && commit());
  return {
    input,
    element: h("span", { class: `field ${name}` }, input, suggestions),
    /** @param {string[]} seen which join the suggestions so far */
    suggest(seen) {
      const known = new Set(values());
      for (const value of new Set(seen)) if (!known.has(value)) suggestions.append(h("option", { value }));
    },
  };
}

/**
 * Shows the address in the fields under an element, but for the one being typed in.
 * @param {HTMLElement} bar
 * @param {Params} params
 */
export function fillFields(bar, params) {
  for (const field of /** @type {HTMLInputElement[]} */ (all(bar, "[name]:not(:focus)"))) field.value = params[field.name] ?? "";
}
