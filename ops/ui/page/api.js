// Questions to the cluster, by way of `wake ui`.

/** @import {ClusterMap, Finding, Params, Replay, Rollout, Story, Timeline} from "./types.js" */
import { credentials } from "./key.js";
import { queryOf } from "./route.js";

/** A question that got no answer. Its reason is a Kubernetes one, or NeedsToken, Unreachable or Stopped. */
export class Refusal extends Error {
  /**
   * @param {string} reason
   * @param {string} message
   */
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }

  get disconnected() {
    return ["Stopped", "Unreachable", "ServiceUnavailable"].includes(this.reason);
  }
}

/**
 * @param {string} question
 * @param {Params | URLSearchParams} params
 * @param {AbortSignal} signal
 */
export async function askText(question, params, signal) {
  let response, text;
  try {
    response = await fetch(`api/${question}?${params instanceof URLSearchParams ? params : queryOf(params)}`, { signal, headers: credentials() });
    text = await response.text();
  } catch {
    throw new Refusal(signal.aborted ? "Unreachable" : "Stopped", "There was no answer.");
  }
  if (response.ok) return text;
  const status = text.startsWith("{") ? JSON.parse(text) : { message: text };
  throw new Refusal(status.reason ?? "", status.message);
}

/** @typedef {{timeline: Timeline, map: ClusterMap, story: Story, replay: Replay, findings: Finding[], moment: {seq: string}}} Answers */

/**
 * @template {keyof Answers} Question
 * @param {Question} question
 * @param {Params | URLSearchParams} params
 * @param {AbortSignal} signal
 * @returns {Promise<Answers[Question]>}
 */
export async function ask(question, params, signal) {
  return JSON.parse(await askText(question, params, signal));
}

/**
 * @param {Params} workload
 * @param {AbortSignal} signal
 * @returns {Promise<Rollout[]>}
 */
export async function askRollouts(workload, signal) {
  return (await askText("rollouts", workload, signal)).split("\n").filter(Boolean).map((line) => JSON.parse(line));
}
