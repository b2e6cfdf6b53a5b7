// The page's start: it shows the view that the address names, and keeps that up with the cluster.

/** @import {View} from "./types.js" */
import { ask, Refusal } from "./api.js";
import { all, byId, h, redraw } from "./dom.js";
import { eventView } from "./event.js";
import { mapView } from "./map.js";
import { connectionNotice, refusalNotice } from "./notices.js";
import { rolloutView } from "./rollout.js";
import { current, onRoute } from "./route.js";
import { wireShell } from "./shell.js";
import { second } from "./time.js";
import { timelineView } from "./timeline.js";
import { showTips } from "./tip.js";

/** @type {Map<string, () => View>} */
const views = new Map([["timeline", timelineView], ["map", mapView], ["rollout", rolloutView], ["event", eventView]]);

/** A view on the page. It has one question under way at a time, so a drag is drawn as fast as the cluster answers. */
class Showing {
  body = h("div", { class: "body" });
  leaving = new AbortController();
  busy = false;
  again = false;
  /** @type {Refusal | undefined} */
  refusal;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.view = (views.get(name) ?? timelineView)();
    byId("view").replaceChildren(h("div", { class: `${name}-view` }, this.view.bar, this.body));
    for (const link of all(byId("views"), "a")) {
      link.ariaCurrent = link.dataset.view === name ? "page" : null;
      if (link.ariaCurrent) document.title = `${link.textContent} · Wake`;
    }
  }

  async refresh() {
    this.again = true;
    if (this.busy) return;
    this.busy = true;
    try {
      while (this.again && !this.leaving.signal.aborted) {
        this.again = false;
        await this.draw();
      }
    } finally {
      this.busy = false;
    }
  }

  /** @param {boolean} news */
  stale(news) {
    return this.refusal ? news || this.refusal.disconnected : this.view.stale(current().params, news);
  }

  async draw() {
    const { params } = current();
    try {
      redraw(this.body, await this.view.draw(params, this.leaving.signal));
      this.refusal = undefined;
      this.view.drawn?.();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.refusal = error;
      if (!error.disconnected || !this.body.hasChildNodes()) redraw(this.body, refusalNotice(error, params.namespace));
    }
  }
}

function viewName() {
  return views.has(current().view) ? current().view : "timeline";
}

let showing = new Showing(viewName());

function follow() {
  if (viewName() !== showing.name) {
    showing.leaving.abort();
    showing = new Showing(viewName());
    byId("view").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  void showing.refresh();
}

/** Whether drawing again would take away what is being clicked, dragged or selected. */
function handsOn() {
  const selection = getSelection();
  return showing.body.matches(":active") || (!selection?.isCollapsed && showing.body.contains(selection?.anchorNode ?? null));
}

/** Asks each second where the log ends, which also tells whether the cluster is there. */
async function keepUp() {
  const banner = byId("connection");
  for (let head = ""; ; ) {
    await new Promise((resume) => setTimeout(resume, second));
    if (document.hidden) continue;
    try {
      const { seq } = await ask("moment", { at: "0s" }, AbortSignal.timeout(10 * second));
      banner.replaceChildren();
      if (handsOn()) continue;
      if (showing.stale(seq !== head)) void showing.refresh();
      head = seq;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (!error.disconnected) banner.replaceChildren();
      else if (banner.textContent !== connectionNotice(error).textContent) banner.replaceChildren(connectionNotice(error));
      if (!error.disconnected && !showing.refusal) void showing.refresh();
      head = "";
    }
  }
}

onRoute(follow);
let resizing = 0;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => showing.view.fitted && void showing.refresh(), second / 4);
});
wireShell(() => showing);
showTips();
follow();
void keepUp();
