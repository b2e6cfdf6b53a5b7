// The page's words for objects, events and conditions.

/** @import {Condition, State} from "./types.js" */
import { h } from "./dom.js";

/** The kinds that a timeline can be narrowed to, by resource. */
export const kinds = new Map([
  ["deployments.apps", "Deployment"], ["statefulsets.apps", "StatefulSet"], ["daemonsets.apps", "DaemonSet"],
  ["cronjobs.batch", "CronJob"], ["jobs.batch", "Job"], ["replicasets.apps", "ReplicaSet"], ["pods", "Pod"], ["nodes", "Node"],
  ["services", "Service"], ["configmaps", "ConfigMap"], ["secrets", "Secret"], ["persistentvolumeclaims", "Claim"],
  ["ingresses.networking.k8s.io", "Ingress"], ["networkpolicies.networking.k8s.io", "NetworkPolicy"],
  ["gateways.gateway.networking.k8s.io", "Gateway"], ["httproutes.gateway.networking.k8s.io", "HTTPRoute"],
  ["horizontalpodautoscalers.autoscaling", "HPA"], ["namespaces", "Namespace"],
]);

/** @param {string} subject as in deployments.apps/default/hello */
export function partsOf(subject) {
  const [resource = "", ...rest] = subject.split("/");
  return { resource, namespace: rest.at(-2) ?? "", name: rest.at(-1) ?? "" };
}

/** @param {string} subject */
export function nameOf(subject) {
  return partsOf(subject).name;
}

/** @param {string} subject */
export function kindOf(subject) {
  const { resource } = partsOf(subject);
  return kinds.get(resource) ?? resource.replace(/\..*/, "");
}

/** @param {string} subject */
export function kindAndNamespace(subject) {
  const { namespace } = partsOf(subject);
  return namespace ? `${kindOf(subject)} in ${namespace}` : kindOf(subject);
}

/** @param {string} subject */
export function rollsOut(subject) {
  return /^(deployments|statefulsets|daemonsets)\.apps\//.test(subject);
}

/** @param {string} subject */
export function hasChildren(subject) {
  return rollsOut(subject) || /^(replicasets\.apps|(cron)?jobs\.batch)\//.test(subject);
}

/** @param {string} subject */
export function hasConditions(subject) {
  return hasChildren(subject) || /^(pods|nodes)\//.test(subject);
}

/** @param {string} type of an event, with or without its prefix */
export function typeOf(type) {
  return type.replace(/^wake\./, "");
}

/** @param {string} actor */
export function isPerson(actor) {
  return !/^(wake:|system:node:)/.test(actor);
}

/** @param {string} actor */
export function actorOf(actor) {
  return actor.replace(/^system:node:/, "node ").replace(/^system:serviceaccount:([^:]+):/, "$1/");
}

/** @param {string} actor */
export function actorBadge(actor) {
  return h("span", { class: isPerson(actor) ? "person" : "machine" }, actorOf(actor));
}

/**
 * Tells of the request at the root of a chain, as in "because bob scaled Deployment web".
 * @param {{actor: string, type: string, subject: string}} root
 */
export function because({ actor, type, subject }) {
  const verb = /(Created|Deleted|Scaled|Paused|Resumed|Cordoned|Uncordoned|Evicted)$/.exec(type.replace("DeletionRequested", "Deleted"));
  return [", because ", actorBadge(actor), ` ${verb?.[0].toLowerCase() ?? "changed"} ${kindOf(subject)} ${nameOf(subject)},`];
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text in which the server has put commands between backquotes */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

/** @type {Record<State, string>} */
export const stateWords = {
  ready: "Ready", changing: "Changing", degraded: "Not all ready", failing: "Failing", idle: "Idle", stopping: "Stopping", gone: "Deleted",
};

/** @param {Condition} condition */
export function describe({ state, reason, ready = 0, wanted }) {
  const why = reason === "RollingOut" ? "Rolling out" : reason;
  if (!wanted) return why ?? stateWords[state];
  return why ? `${why} ${ready}/${wanted}` : `${ready}/${wanted} ready`;
}

/**
 * A shape for each state, so that none is told by its colour alone.
 * @param {State} state
 */
export function glyph(state) {
  return h("span", { class: `glyph ${state}`, role: "img", "aria-label": stateWords[state] });
}
