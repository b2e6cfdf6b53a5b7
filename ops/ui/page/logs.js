// The logs of an event's pod. They come from its node, so they load after the rest.

/** @import {PodLogs, Story} from "./types.js" */
import { askText, Refusal } from "./api.js";
import { card, h } from "./dom.js";
import { footnote } from "./notices.js";
import { clock, instant } from "./time.js";
import { partsOf } from "./words.js";

/**
 * @param {Story} story
 * @param {PodLogs} logs
 * @param {AbortSignal} signal
 */
export function logsCard(story, { containers, then, end }, signal) {
  const { namespace, name: pod } = partsOf(story.subject);
  const container = h("select", { "aria-label": "Container", change: load }, containers.map((name) => h("option", {}, name)));
  const until = h("select", { "aria-label": "Until", change: load },
    then && h("option", { value: then }, "Until this event"), h("option", { value: end ?? "" }, end ? "Until the pod’s end" : "Until now"));
  const output = h("div", { class: "logs" });

  /** Reports whether there were any lines. */
  async function load() {
    const place = h("div", {}, footnote("Asking the node…"));
    output.replaceChildren(place);
    try {
      const text = await askText("logs", { namespace, pod, container: container.value, at: until.value }, signal);
      place.replaceChildren(text ? h("pre", { tabindex: 0 }, text.trimEnd().split("\n").map(logLine)) : footnote("It had printed nothing."));
      place.firstElementChild?.scrollTo(0, place.firstElementChild.scrollHeight);
      return text !== "";
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      place.replaceChildren(footnote(`There are no logs to show: ${error.message}`));
      return false;
    }
  }

  // A container has seldom printed anything by the event of its start, and a node does not keep every run.
  void load().then((found) => {
    if (found || !then) return;
    until.selectedIndex = 1;
    void load();
  });
  return card("Logs", h("div", { class: "bar" }, container, until), output);
}

/** @param {string} line which starts with its time */
function logLine(line) {
  const [, time, text] = /^(\d{4}-\S+) (.*)/s.exec(line) ?? [];
  return h("span", {}, time && h("time", {}, `${clock(instant(time))} `), text ?? line);
}
