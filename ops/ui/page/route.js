// The address bar holds all that a view shows, as #/VIEW?PARAMETERS, so that any view can be pasted into a report.

/** @import {Params} from "./types.js" */

/** @typedef {{view: string, params: Params}} Route */

/** @param {Params} params of which the empty ones are left out */
export function queryOf(params) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) if (value) query.set(name, value);
  return query;
}

/**
 * @param {string} view
 * @param {Params} params
 */
export function href(view, params = {}) {
  const query = String(queryOf(params)).replace(/%2F|%3A|%2C/g, decodeURIComponent);
  return `#/${view}${query && "?"}${query}`;
}

/** @returns {Route} */
function read() {
  const [, view = "", query = ""] = /^#\/(\w*)\??(.*)/.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

let route = read();
let changed = () => {};
let pending = 0;

export function current() {
  return route;
}

/** @param {() => void} listener */
export function onRoute(listener) {
  changed = listener;
  addEventListener("hashchange", () => {
    clearTimeout(pending);
    route = read();
    changed();
  });
}

/**
 * Changes some parameters of this view. Browsers ration writes to the address bar, so a drag reaches it only once it rests.
 * @param {Params} params
 * @param {{step?: boolean}} how With step, the Back button undoes it.
 */
export function adjust(params, { step = false } = {}) {
  route = { view: route.view, params: { ...route.params, ...params } };
  const address = href(route.view || "timeline", route.params);
  clearTimeout(pending);
  const left = location.hash; // a link that is followed meanwhile changes it before any event says so
  if (step) history.pushState(null, "", address);
  else pending = setTimeout(() => location.hash === left && history.replaceState(null, "", address), 120);
  changed();
}
