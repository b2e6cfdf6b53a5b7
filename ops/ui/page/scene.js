// The cluster map: nodes with their pods, and wires from each Service to the pods that it sends traffic to.

/** @import {ClusterMap, MapNode, MapPod, MapService} from "./types.js" */
import { all, h, svg } from "./dom.js";
import { notice } from "./notices.js";
import { href } from "./route.js";
import { counted, describe, glyph, nameOf, partsOf } from "./words.js";

/** With more pods than this, wires would be a tangle. Each pod still names its Services. */
const mostWired = 40;

/** @param {ClusterMap} map */
export function scene(map) {
  const touched = map.earlier.find(({ event }) => event === map.seq)?.subject;
  /** @type {Map<string, string[]>} */
  const senders = new Map();
  for (const service of map.services) {
    for (const pod of service.pods) senders.set(pod, [...(senders.get(pod) ?? []), service.subject]);
  }
  const byNode = Map.groupBy(map.pods, (pod) => pod.node ?? "");
  const mixed = new Set(map.pods.map(({ subject }) => partsOf(subject).namespace)).size > 1;
  const nodes = new Map(map.nodes.map((node) => [node.name, node]));
  const names = [...new Set([...nodes.keys(), ...byNode.keys()])];
  const element = h("div", { class: map.pods.length > mostWired ? "scene crowded" : "scene" },
    svg("svg", { class: "wires", "aria-hidden": "true" }),
    h("section", { class: "services" }, h("h2", {}, "Services"), map.services.map((service) => serviceOf(service, touched))),
    h("section", { class: "nodes" }, h("h2", {}, "Nodes and their pods"),
      names.map((name) => nodeOf(name, nodes.get(name), (byNode.get(name) ?? []).map((pod) => podOf(pod, mixed, senders.get(pod.subject), touched)))),
      !map.pods.length && notice("No pods", "There were none at this moment.")));
  for (const type of ["pointerover", "focusin"]) element.addEventListener(type, ({ target }) => highlight(element, target));
  element.addEventListener("pointerleave", () => highlight(element, null));
  return element;
}

/**
 * @param {MapService} service
 * @param {string} [touched] the subject of the moment's event
 */
function serviceOf({ subject, version, pods, addresses = 0 }, touched) {
  const targets = [pods.length && counted(pods.length, "pod"), addresses && counted(addresses, "other endpoint")].filter(Boolean).join(", ");
  return h("a", { class: subject === touched ? "service touched" : "service", href: href("event", { id: version }), "data-key": subject },
    h("span", { class: "name" }, nameOf(subject)),
    h("small", {}, `${partsOf(subject).namespace} · `, targets || h("span", { class: "unserved" }, "no endpoints")));
}

/**
 * @param {string} name which is empty for the pods that have no node
 * @param {MapNode | undefined} node
 * @param {HTMLElement[]} pods
 */
function nodeOf(name, node, pods) {
  return h("section", { class: name ? "node" : "node nowhere" },
    h("h3", {}, node && glyph(node.state), name || "Waiting for a node",
      h("small", {}, node && `${describe(node)} · `, counted(pods.length, "pod"))),
    h("div", { class: "pods" }, pods));
}

/**
 * @param {MapPod} pod
 * @param {boolean} mixed whether the map has pods of several namespaces
 * @param {string[]} services that send it traffic
 * @param {string} [touched]
 */
function podOf(pod, mixed, services = [], touched) {
  const { subject, version, state } = pod;
  return h("a", {
    class: `pod ${state}${subject === touched ? " touched" : ""}`, href: href("event", { id: version }), title: subject,
    "data-key": subject, "data-services": services.join(" "),
  },
  glyph(state), h("span", { class: "name" }, nameOf(subject)),
  h("small", { class: "state" }, describe(pod), mixed && ` · ${partsOf(subject).namespace}`),
  h("small", { class: services.length ? "traffic" : "" }, services.length ? `← ${services.map(nameOf).join(", ")}` : "no traffic"));
}

/**
 * Brings out the pods and wires of the Service that is pointed at, if one is.
 * @param {HTMLElement} root
 * @param {EventTarget | null} target
 */
function highlight(root, target) {
  const service = target instanceof Element ? target.closest(".service")?.getAttribute("data-key") : undefined;
  for (const each of all(root, "[data-services]")) {
    each.classList.toggle("aside", Boolean(service && !each.dataset.services?.split(" ").includes(service)));
  }
}

/** @param {HTMLElement} root of a scene that has been laid out */
export function drawWires(root) {
  const wires = root.querySelector(".scene:not(.crowded) .wires");
  if (!wires) return;
  const origin = wires.getBoundingClientRect();
  const services = new Map(all(root, ".service").map((service) => [service.dataset.key, service.getBoundingClientRect()]));
  const paths = all(root, ".pod").flatMap((pod) => (pod.dataset.services ?? "").split(" ").map((service) => {
    const [from, to] = [services.get(service), pod.getBoundingClientRect()];
    if (!from) return "";
    const [x1, y1] = [from.right - origin.left, from.top + from.height / 2 - origin.top];
    const [x2, y2] = [to.left - origin.left, to.top + to.height / 2 - origin.top];
    const middle = (x1 + x2) / 2;
    return svg("path", { d: `M${x1} ${y1}C${middle} ${y1} ${middle - 10} ${y2} ${x2 - 10} ${y2}H${x2}m-5-3.5l5 3.5l-5 3.5`, "data-services": service });
  }));
  wires.replaceChildren(...paths);
}
