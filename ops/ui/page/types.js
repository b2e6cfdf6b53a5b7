// The answers that the page reads, as schemas/report defines them. Sequences, times and subjects are strings.

/** @typedef {"ready" | "changing" | "degraded" | "failing" | "idle" | "stopping" | "gone"} State */
/** @typedef {{state: State, reason?: string, ready?: number, wanted?: number}} Condition */
/** @typedef {Condition & {event: string, time: string}} Span */
/** @typedef {{event: string, time: string, subject: string, label: string, actor?: string, others?: number}} Mark */
/**
 * @typedef {{subject: string, spans: Span[], changes?: Mark[], troubles?: Mark[], ailment?: Mark, children?: Lane[],
 *   more?: boolean}} Lane
 */
/**
 * @typedef {{from: string, to: string, began: string, now: string, after: string, through: string, activity: number[],
 *   lanes: Lane[], more?: boolean, partial?: boolean, namespaces: string[]}} Timeline
 */

/**
 * @typedef {{event: string, cause?: string, withheld?: string, time: string, type: string, subject: string, actor: string,
 *   reason?: string, warning?: boolean}} Headline All but event and cause are absent from one that is withheld.
 */
/** @typedef {Condition & {name: string, version: string}} MapNode */
/** @typedef {Condition & {subject: string, version: string, node?: string}} MapPod */
/** @typedef {{subject: string, version: string, pods: string[], addresses?: number}} MapService */
/**
 * @typedef {{seq: string, time: string, first: string, last: string, earlier: Headline[], later: Headline[],
 *   nodes: MapNode[], pods: MapPod[], services: MapService[], more?: boolean, partial?: boolean}} ClusterMap
 */

/** @typedef {{path: string, old?: unknown, new?: unknown}} FieldChange */
/**
 * @typedef {{verb: string, subresource?: string, address?: string, impersonator?: string,
 *   hints?: {userAgent?: string, command?: string}}} Request
 */
/** @typedef {{containers: string[], then?: string, end?: string}} PodLogs */
/**
 * @typedef {Headline & {request?: Request, notices?: {reason: string, message: string}[],
 *   difference?: {change: string, hunks?: string, forgotten?: boolean}, status?: FieldChange[], causes: Headline[],
 *   effects: Headline[], more?: boolean, origin?: Headline, rollout?: Headline,
 *   undo: {subject?: string, to?: string, obstacle?: string}, logs?: PodLogs}} Story
 */

/** @typedef {Headline & {request?: Request, aside?: boolean, routine?: boolean}} Step */
/** @typedef {{subject: string, revision: number, request: Step, outcome: string, stalled?: boolean, end?: Step}} Rollout */
/** @typedef {{stage: string, start: string, end: string, unfinished?: boolean}} Stage */
/** @typedef {{name: string, node?: string, ready?: string, deleted?: string, stages: Stage[] | null}} RolloutPod */
/**
 * @typedef {Rollout & {origin?: Step, changes: FieldChange[] | null, steps: Step[], newPods: RolloutPod[] | null,
 *   oldPods: RolloutPod[] | null, until: string, spent: {stage: string, microseconds: number}[] | null, hidden?: number,
 *   truncated?: boolean}} Replay
 */
/** @typedef {{severity: string, stage: string, cause: string, next: string, evidence?: string, log?: {lines?: string[]}}} Finding */

/** @typedef {Record<string, string | undefined>} Params */
/**
 * @typedef {object} View One of the four. Its bar stays while its body is drawn again, so that typing goes on.
 * @property {HTMLElement} [bar]
 * @property {boolean} [fitted] Whether it is drawn for the width of the window.
 * @property {(params: Params, signal: AbortSignal) => Promise<Node>} draw Asks the cluster, and gives the body.
 * @property {(params: Params, news: boolean) => boolean} stale Whether to draw again, a second later or at new events.
 * @property {(params: Params) => Params} [pinned] The parameters that will always show what is shown now.
 * @property {(press: KeyboardEvent) => boolean} [press] Acts on a key, if it has a meaning here.
 * @property {() => void} [drawn] Runs once the body is on the page.
 */

export {};
