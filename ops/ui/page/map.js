// The time slider, and under it the cluster as it was at that moment.

/** @import {ClusterMap, Headline, View} from "./types.js" */
import { ask } from "./api.js";
import { card, h } from "./dom.js";
import { headlineRow } from "./headline.js";
import { footnote, partialNote } from "./notices.js";
import { current, href } from "./route.js";
import { drawWires, scene } from "./scene.js";
import { Slider } from "./slider.js";

/** @returns {View} */
export function mapView() {
  const slider = new Slider();
  let body = h("div");
  return {
    bar: slider.element,
    fitted: true,

    async draw(params, signal) {
      slider.asking(params);
      const map = await ask("map", { at: params.at, namespace: params.namespace }, signal);
      slider.showing(params, map, signal);
      body = h("div", { class: "columns" },
        h("div", {}, scene(map), map.more && footnote("There is more than a map holds. Name a namespace to see all of it."), partialNote(map.partial)),
        neighbours(map));
      return body;
    },

    drawn: () => drawWires(body),
    stale: (params, news) => news && (!params.at || !slider.map?.later.length),
    pinned: (params) => ({ ...params, at: slider.map?.seq }),
    press: (press) => slider.press(press),
  };
}

/** @param {ClusterMap} map */
function neighbours({ seq, earlier, later }) {
  /** @type {(headline: Headline, standing: string) => HTMLElement} */
  const row = (headline, standing) => headlineRow(headline, {
    class: standing,
    href: standing === "present" ? href("event", { id: headline.event }) : href("map", { ...current().params, at: headline.event }),
  });
  return card("Around this moment", h("ol", { class: "headlines stacked" },
    earlier.slice(-4).map((headline) => row(headline, headline.event === seq ? "present" : "past")),
    later.slice(0, 4).map((headline) => row(headline, "future"))));
}
