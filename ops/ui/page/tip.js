// One tooltip, for whatever has data-tip and is under the pointer or has the focus. It repeats that element's label.

import { h } from "./dom.js";

/**
 * The attributes of an element that is too small to say what it is.
 * @param {(string | false | undefined)[]} lines
 */
export function tipped(...lines) {
  return { "data-tip": true, "aria-label": lines.filter(Boolean).join("\n") };
}

export function showTips() {
  const tip = h("div", { class: "tip", "aria-hidden": "true", hidden: true });
  document.body.append(tip);

  /** @param {Event} event */
  const follow = (event) => {
    const target = event.target instanceof Element ? event.target.closest("[data-tip]") : null;
    tip.hidden = !target;
    if (!target) return;
    tip.textContent = target.ariaLabel;
    const box = target.getBoundingClientRect();
    const x = event instanceof PointerEvent ? event.clientX : box.left;
    const below = box.bottom + 8;
    tip.style.left = `${Math.max(8, Math.min(x - 12, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : box.top - 8 - tip.offsetHeight}px`;
  };
  const hide = () => (tip.hidden = true);
  addEventListener("pointerover", follow);
  addEventListener("focusin", follow);
  addEventListener("scroll", hide);
  addEventListener("hashchange", hide);
  addEventListener("keydown", ({ key }) => key === "Escape" && hide());
}
