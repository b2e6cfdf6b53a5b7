// Building elements. Strings only ever become text nodes or attributes' values, so nothing is parsed as markup.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * A function is a listener, a name that starts with -- is a CSS variable, and false or undefined leaves one out.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === undefined || value === false) continue;
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id of an element that the document is written with */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 */
export function all(root, selector) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * Replaces an element's content. The focus, and what is unfolded, pass to the elements with the same data-key.
 * If the focused one has gone, the focus goes to the one whose key begins its key, as a lane's does a span's.
 * @param {HTMLElement} element
 * @param {Node} content
 */
export function redraw(element, content) {
  const focused = all(element, "[data-key]:focus")[0]?.dataset.key;
  const unfolded = all(element, "details[data-key][open]").map((e) => e.dataset.key);
  element.replaceChildren(content);
  const keyed = all(element, "[data-key]");
  for (const each of keyed) if (unfolded.includes(each.dataset.key)) each.setAttribute("open", "");
  const heir = keyed.find((e) => e.dataset.key === focused) ?? keyed.findLast((e) => focused?.startsWith(`${e.dataset.key} `));
  heir?.focus({ preventScroll: true });
}

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function card(title, ...children) {
  return h("section", { class: "card" }, h("h2", {}, title), ...children);
}

/**
 * A card that starts folded.
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function folded(title, ...children) {
  return h("details", { class: "card", "data-key": title }, h("summary", { "data-key": `summary ${title}` }, title), ...children);
}

/** @param {number} fraction */
export function percent(fraction) {
  return `${(100 * fraction).toFixed(3)}%`;
}
