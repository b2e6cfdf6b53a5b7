// The stages of a rollout's pods, and how long each took.

/** @import {RolloutPod, Stage} from "./types.js" */
import { h } from "./dom.js";
import { duration, instant } from "./time.js";

/** In the order in which a pod goes through them. */
export const stageMeanings = new Map(Object.entries({
  scheduling: "finding a node",
  setup: "volumes and the sandbox",
  init: "init containers running",
  pull: "getting images",
  create: "creating containers",
  network: "waiting for the pod’s network",
  start: "starting containers",
  readiness: "running, and not yet ready",
  routing: "ready, and not yet an endpoint",
  draining: "leaving its Services",
  stopping: "waiting for it to stop",
  paused: "the rollout was paused",
  minReadySeconds: "ready, and not yet available",
  other: "reactors at work",
}));

/** @param {Stage[]} stages */
export function lengthOf(stages) {
  return stages.reduce((sum, { start, end }) => sum + instant(end) - instant(start), 0);
}

/** @param {RolloutPod[]} pods */
export function stagesOf(pods) {
  const passed = new Set(pods.flatMap((pod) => pod.stages ?? []).map(({ stage }) => stage));
  return [...stageMeanings.keys()].filter((stage) => passed.has(stage));
}

/** @param {RolloutPod[]} pods */
export function stageTable(pods) {
  const columns = stagesOf(pods);
  /** @param {Stage[]} stages */
  const cell = (stages) => h("td", {}, stages.length ? duration(lengthOf(stages)) : "–");
  return h("div", { class: "scrolls", tabindex: 0 }, h("table", {},
    h("tr", {}, ["pod", ...columns, "total"].map((name) => h("th", { scope: "col" }, name))),
    pods.map(({ name, stages }) => h("tr", {}, h("th", { scope: "row" }, name),
      columns.map((column) => cell((stages ?? []).filter(({ stage }) => stage === column))), cell(stages ?? [])))));
}
