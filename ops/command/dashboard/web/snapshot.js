// What GET api/status answers, and how to ask.

/**
 * @typedef {{level: "error" | "warning", text: string}} Problem
 * @typedef {{priority: string, queued: number, held: number, oldest_ms: number}} Backlog
 * @typedef {{id: string, conversation: string, tenant: string, op: string, explain: ?string}} Job
 * @typedef {Job & {worker: ?number, lane: string, attempt: number, running_ms: number}} RunningJob
 * @typedef {Job & {time_ms: number, status: string, code: string}} Failure
 * @typedef {{p50: number, p95: number, p99: number}} Percentiles
 * @typedef {Percentiles & {max: number, count: number}} Times
 * @typedef {{minutes: number, wait_ms: ?Times, run_ms: ?Times}} Period
 *
 * @typedef {object} Store The figures are null if there is an `error`.
 * @property {"ok" | "low" | "full" | "error"} state
 * @property {?string} error
 * @property {?number} total_bytes
 * @property {?number} free_bytes
 * @property {?number} total_inodes
 * @property {?number} free_inodes
 *
 * @typedef {object} PoolNode
 * @property {string} name
 * @property {"up" | "draining" | "lost"} state
 * @property {string} version
 * @property {number} workers
 * @property {number} clerks
 * @property {number} since_ms
 * @property {RunningJob[]} jobs
 * @property {?Store} store
 *
 * @typedef {object} Point
 * @property {number} time_ms
 * @property {Record<string, number>} outcomes
 * @property {?Percentiles} wait_ms
 * @property {?Percentiles} run_ms
 *
 * @typedef {{step_ms: number, points: Point[], periods: Period[]}} Series
 *
 * @typedef {object} Snapshot With Redis down it has only `redis`, `healthy` and `problems`.
 * @property {{up: boolean, error: ?string, used_bytes: ?number, max_bytes: ?number,
 *   reply_bytes: number}} redis
 * @property {boolean} healthy
 * @property {Problem[]} problems
 * @property {number} now_ms
 * @property {boolean} scheduler
 * @property {boolean} explain_actions
 * @property {number} queued
 * @property {number} uncounted
 * @property {?number} oldest_ms
 * @property {number} running
 * @property {number} workers
 * @property {Backlog[]} priorities
 * @property {(Backlog & {tenant: string})[]} tenants
 * @property {PoolNode[]} nodes
 * @property {Series} series
 * @property {Failure[]} failures
 * @property {boolean} failures_cut
 * @property {?Store} store
 * @property {number} dead_count
 * @property {{time_ms: number, entry: string, reason: string}[]} dead
 */

const PATIENCE_MS = 6000;

/**
 * Rejects, with a sentence for the operator, when the dashboard is silent or refuses the token.
 * @type {(path: string) => Promise<Response>}
 */
export async function ask(path) {
  // fetch() refuses a URL with credentials, which a plain relative one would inherit.
  const url = new URL(path, location.origin + location.pathname);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(url, { cache: "no-store", signal }).catch(() => {
    throw new Error("The dashboard's server does not answer. The pool itself may be fine.");
  });
  if (response.status === 401) throw new Error("The token was refused. Reload to enter it again.");
  return response;
}

/**
 * Rejects, with a sentence for the operator, when the dashboard gives no snapshot.
 * @returns {Promise<Snapshot>}
 */
export async function fetchSnapshot() {
  const response = await ask("api/status");
  const snapshot = await response.json().catch(() => null);
  if (!snapshot?.redis) throw new Error(`The server sent HTTP ${response.status} and no status.`);
  return snapshot;
}
