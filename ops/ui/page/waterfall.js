// A rollout from its request to traffic: a row a pod, over the count of ready replicas.

/** @import {Linker} from "./report.js" */
/** @import {Stretch} from "./time.js" */
/** @import {Replay, RolloutPod, Span, Stage} from "./types.js" */
import { axis, gridLines } from "./axis.js";
import { h, percent } from "./dom.js";
import { replicaChart } from "./replicas.js";
import { lengthOf, stageMeanings, stagesOf } from "./stages.js";
import { duration, elapsedTicks, fractionOf, instant } from "./time.js";
import { tipped } from "./tip.js";
import { glyph, partsOf } from "./words.js";

const mostRows = 300;

/**
 * @param {Replay} replay
 * @param {Span[]} conditions
 * @param {Linker} linkTo
 */
export function waterfall(replay, conditions, linkTo) {
  const [newPods, oldPods] = [replay.newPods ?? [], replay.oldPods ?? []];
  const from = instant(replay.request.time);
  const ends = [...newPods, ...oldPods].flatMap(({ stages }) => stages ?? []).filter((stage) => !stage.unfinished);
  const stretch = { from, to: ends.reduce((last, { end }) => Math.max(last, instant(end)), Math.max(from + 1, instant(replay.until))) };
  const ticks = elapsedTicks(stretch, innerWidth > 760 ? 9 : 4);
  const lastEvents = new Map(replay.steps.map(({ subject, event }) => [subject, event]));
  const { namespace } = partsOf(replay.subject);

  /** @type {(title: string, pods: RolloutPod[]) => (HTMLElement | false)[]} */
  const group = (title, pods) => [
    pods.length > 0 && h("h3", { class: "row" }, pods.length > mostRows ? `${title}: the first ${mostRows} of ${pods.length}` : title),
    ...pods.slice(0, mostRows).map((pod) => podRow(pod, stretch, linkTo(pod.ready ?? lastEvents.get(`pods/${namespace}/${pod.name}`) ?? replay.request.event))),
  ];
  return h("div", {},
    h("section", { class: "card chart waterfall", "aria-label": "Waterfall" },
      h("div", { class: "row heading" }, h("div", { class: "head muted" }, "Time since the request"), h("div", { class: "track" }, axis(ticks))),
      h("div", { class: "plot" }, gridLines(ticks)),
      group("New pods", newPods), group("Old pods", oldPods),
      replicaChart(replay, conditions, stretch)),
    h("p", { class: "legend" }, stagesOf([...newPods, ...oldPods]).map((stage) => h("span", {}, h("i", { class: `swatch stage-${stage}` }), stage))));
}

/**
 * @param {RolloutPod} pod
 * @param {Stretch} stretch
 * @param {string | undefined} link
 */
function podRow({ name, node, stages }, stretch, link) {
  const stuck = stages?.find((stage) => stage.unfinished);
  return h("div", { class: "row pod-row" },
    h("a", { class: "head", href: link, title: name, "data-key": `pod ${name}` },
      h("span", { class: "title" }, h("span", { class: "name" }, name), h("small", {}, node ?? "no node")),
      h("span", { class: "now" }, duration(lengthOf(stages ?? [])), stuck && glyph("degraded"))),
    h("div", { class: "track" }, (stages ?? []).map((stage) => stageOf(stage, stretch))));
}

/**
 * @param {Stage} stage
 * @param {Stretch} stretch
 */
function stageOf({ stage, start, end, unfinished }, stretch) {
  const at = fractionOf(stretch, instant(start));
  const words = `${stage} ${duration(instant(end) - instant(start))}${unfinished ? ", unfinished" : ""}`;
  return h("span", {
    class: `stage stage-${stage}${unfinished ? " unfinished" : ""}`, role: "img", ...tipped(words, stageMeanings.get(stage)),
    "--at": percent(at), "--share": percent(fractionOf(stretch, instant(end)) - at),
  }, h("b", { class: "long" }, words), h("b", { class: "short" }, stage));
}
