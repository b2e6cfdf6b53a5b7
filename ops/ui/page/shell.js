// What all views share: the keys, the link to copy, and the choice of light or dark.

/** @import {View} from "./types.js" */
import { copy } from "./copy.js";
import { all, byId } from "./dom.js";
import { current, href } from "./route.js";

/** @param {() => {name: string, view: View}} showing */
export function wireShell(showing) {
  byId("share").addEventListener("click", () => {
    const { name, view } = showing();
    const { params } = current();
    void copy(byId("share"), `${location.origin}/${href(name, view.pinned?.(params) ?? params)}`);
  });

  const root = document.documentElement;
  root.style.colorScheme = localStorage.getItem("scheme") ?? "";
  byId("theme").addEventListener("click", () => {
    const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
    root.style.colorScheme = root.style.colorScheme === opposite ? "" : opposite;
    localStorage.setItem("scheme", root.style.colorScheme);
  });

  addEventListener("keydown", (press) => {
    if (press.ctrlKey || press.metaKey || press.altKey) return;
    if (press.target instanceof HTMLElement && press.target.matches("input:not([type=range]), select")) {
      if (press.target.matches("input") && ["Enter", "Escape"].includes(press.key)) byId("view").focus({ preventScroll: true });
      return;
    }
    const link = all(byId("views"), "a")[Number(press.key) - 1];
    if (link) link.click();
    else if (press.key === "?") byId("keys").togglePopover();
    else if (showing().view.press?.(press)) press.preventDefault();
  });
}
