// The tiles and tables. Each panel turns a snapshot into the children of the element of its name.

import { badge, empty, html, meter, table } from "./dom.js";
import { age, ago, bytes, count, percent, plural } from "./format.js";
import { totals } from "./history.js";

/** @import { Child } from "./dom.js" */
/** @import { Job, PoolNode, RunningJob, Snapshot, Store } from "./snapshot.js" */
/** @typedef {(snapshot: Snapshot) => Child[]} Panel */

const NODE_TONES = { lost: "bad", draining: "warn", up: "good" };
const STORE_TONES = { ok: "", low: "warn", full: "bad", error: "bad" };
const NODE_ORDER = Object.keys(NODE_TONES);

/** @type {(label: string, value: Child, ...details: Child[]) => Element} */
const tile = (label, value, ...details) =>
  html("section", "", html("h3", "", label), html("div", "figure", value), html("div", "muted details", ...details));

/** @type {(node: PoolNode) => number} */
const busyWorkers = (node) => node.jobs.filter((job) => job.lane === "worker").length;

/** @type {(numbers: Iterable<number>) => number} */
const sum = (numbers) => [...numbers].reduce((a, b) => a + b, 0);

/** @type {(redis: Snapshot["redis"]) => Element} */
function memory({ used_bytes: used, max_bytes: max, reply_bytes: replies }) {
  const inReplies = html("div", "", `${bytes(replies)} in replies`);
  if (used === null) return tile("Redis memory", "–", "not reported", inReplies);
  const limit = max ? `${percent(used, max)} of ${bytes(max)}` : "no limit";
  const bar = max > 0 && meter(used, max, used > 0.8 * max ? "bad" : "");
  return tile("Redis memory", bytes(used), limit, inReplies, bar);
}

/** @type {(store: ?Store) => Element} */
function room(store) {
  if (!store) return tile("Store, free", "–", "not reported");
  if (store.error !== null) return tile("Store, free", "–", badge("bad", "error"));
  const { state, free_bytes: free, total_bytes: total, free_inodes: spare, total_inodes: all } = store;
  const inodes = all > 0 && html("div", "", `${percent(spare, all)} of inodes`);
  const alarm = state !== "ok" && badge(STORE_TONES[state], state);
  const bar = meter(total - free, total, STORE_TONES[state]);
  return tile("Store, free", bytes(free), `${percent(free, total)} of ${bytes(total)}`, inodes, alarm, bar);
}

/** @type {Panel} */
function summary(snapshot) {
  const { queued, scheduler, oldest_ms: oldest } = snapshot;
  const outcomes = totals(snapshot.series.points);
  const finished = sum(outcomes.values());
  const failed = finished - (outcomes.get("ok") ?? 0);
  const waited = oldest === null ? "age not known" : `oldest ${age(oldest)}`;
  const alive = snapshot.nodes.filter((node) => node.state !== "lost");
  const busy = sum(alive.map(busyWorkers));
  const workers = sum(alive.map((node) => node.workers));
  return [
    tile("Queued", count(queued), queued ? waited : "nothing waits"),
    tile("Running", count(snapshot.running), `${busy} of ${plural(workers, "worker")} busy`, meter(busy, workers)),
    tile("Finished, last hour", count(finished), finished ? `${percent(failed, finished)} not ok` : "none yet"),
    tile("Nodes", count(alive.length), scheduler ? "scheduler active" : badge("bad", "no scheduler")),
    tile("Dead letters", count(snapshot.dead_count), "unanswerable messages"),
    memory(snapshot.redis),
    room(snapshot.store),
  ];
}

/** @type {Panel} */
function queue({ queued, uncounted, priorities, tenants }) {
  const depth = [
    ["Queued", "number", (row) => count(row.queued)],
    ["Oldest", "number", (row) => (row.queued ? age(row.oldest_ms) : "–")],
  ];
  const priority = ["Priority", "tight", (row) => row.priority];
  const byTenant = table([["Tenant", "wide", (row) => row.tenant || "(none)"], priority, ...depth], tenants);
  const unlisted = queued - uncounted - sum(tenants.map((row) => row.queued));
  const held = sum(priorities.map((row) => row.held));
  return [
    table([["Priority", "wide", (row) => row.priority], ...depth], priorities),
    tenants.length > 0 && html("div", "scroll", byTenant),
    !queued && empty("No tenant has a job waiting."),
    unlisted > 0 && empty(`Tenants that are not listed have ${plural(unlisted, "job")} waiting.`),
    held > 0 && empty(`Held by limits.tenant_running: ${plural(held, "job")}.`),
    uncounted > 0 && empty(`Waiting, with tenant and priority not known yet: ${plural(uncounted, "job")}.`),
  ];
}

/**
 * Long text is cut to a few lines, and opens while it has the focus.
 * @type {(job: Job) => Element}
 */
export function describe({ op, explain, tenant, conversation, id }) {
  const names = [tenant, conversation, id].filter(Boolean).join(" / ");
  const line = html("div", "what", html("code", "", op), " ", explain && html("bdi", "explain", explain));
  if (explain) line.setAttribute("tabindex", "0");
  return html("div", "job", line, html("div", "names", names));
}

/** @type {(label: string, job: RunningJob) => Element} */
function slot(label, job) {
  const retry = job.attempt > 1 && badge("warn", `attempt ${job.attempt}`);
  const time = html("span", "number", retry, " ", age(job.running_ms));
  return html("li", "", html("span", "muted", label), describe(job), time);
}

/** @type {(node: PoolNode, now: number) => Element} */
function nodeCard(node, now) {
  const lost = node.state === "lost";
  const busy = busyWorkers(node);
  const facts = [
    !lost && `${busy} of ${plural(node.workers, "worker")} busy`,
    !lost && plural(node.clerks, "clerk"),
    node.store && (node.store.error === null ? `${bytes(node.store.free_bytes)} free` : "store error"),
    node.version && `version ${node.version}`,
    node.since_ms && `${lost ? "lost" : "started"} ${ago(node.since_ms, now)}`,
  ];
  const lamps = Array.from({ length: lost ? 0 : node.workers }, (_, i) => html("i", i < busy ? "busy" : ""));
  const title = html("div", "title", html("b", "", node.name), badge(NODE_TONES[node.state], node.state));
  title.append(html("span", "lamps", ...lamps), html("span", "muted", facts.filter(Boolean).join(" · ")));
  const slots = [...node.jobs]
    .sort((a, b) => (a.worker ?? node.workers) - (b.worker ?? node.workers))
    .map((job) => slot(job.worker === null ? job.lane : `${job.lane} ${job.worker}`, job));
  return html("article", "node", title, html("ul", "", ...slots));
}

/** @type {Panel} */
function nodes({ nodes: all, now_ms: now }) {
  if (!all.length) return [empty("No node has joined. Start sandpool-worker on this Redis.")];
  const rank = (node) => NODE_ORDER.indexOf(node.state);
  return [...all]
    .sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name, "en", { numeric: true }))
    .map((node) => nodeCard(node, now));
}

/** @type {Record<string, Panel>} */
export const PANELS = { summary, queue, nodes };
