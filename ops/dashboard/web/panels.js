// The tiles and tables. Each panel turns a snapshot into the children of the element of its name.

import { badge, empty, html, meter, table } from "./dom.js";
import { ago, bytes, count, duration, percent, plural, words } from "./format.js";
import { totals } from "./history.js";

/** @import { Child } from "./dom.js" */
/** @import { Job, PoolNode, RunningJob, Snapshot } from "./snapshot.js" */
/** @typedef {(snapshot: Snapshot) => Child[]} Panel */

const NODE_TONES = { lost: "bad", draining: "warn", up: "good" };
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
  const limit = max ? `${percent(used, max)} of ${bytes(max)}` : "no limit";
  const bar = max > 0 && meter(used, max, used > 0.8 * max ? "bad" : "");
  return tile("Redis memory", bytes(used), limit, html("div", "", `${bytes(replies)} in replies`), bar);
}

/** @type {Panel} */
function summary(snapshot) {
  const { queued, scheduler } = snapshot;
  const outcomes = totals(snapshot.series.points);
  const finished = sum(outcomes.values());
  const failed = finished - (outcomes.get("ok") ?? 0);
  const oldest = Math.max(0, ...snapshot.priorities.map((row) => row.oldest_ms));
  const alive = snapshot.nodes.filter((node) => node.state !== "lost");
  const busy = sum(alive.map(busyWorkers));
  const workers = sum(alive.map((node) => node.workers));
  return [
    tile("Queued", count(queued), queued ? `oldest ${duration(oldest)}` : "nothing waits"),
    tile("Running", count(snapshot.running), `${busy} of ${plural(workers, "worker")} busy`, meter(busy, workers)),
    tile("Finished, last hour", count(finished), finished ? `${percent(failed, finished)} not ok` : "none yet"),
    tile("Nodes", count(alive.length), scheduler ? "scheduler active" : badge("bad", "no scheduler")),
    tile("Dead letters", count(snapshot.dead_count), "unanswerable messages"),
    memory(snapshot.redis),
  ];
}

/** @type {Panel} */
function queue({ priorities, tenants }) {
  const depth = [
    ["Queued", "number", (row) => count(row.queued)],
    ["Oldest", "number", (row) => (row.queued ? duration(row.oldest_ms) : "–")],
  ];
  const priority = ["Priority", "tight", (row) => row.priority];
  const byTenant = table([["Tenant", "wide", (row) => row.tenant || "(none)"], priority, ...depth], tenants);
  return [
    table([["Priority", "wide", (row) => row.priority], ...depth], priorities),
    tenants.length ? html("div", "scroll", byTenant) : empty("No tenant has a job waiting."),
  ];
}

/** @type {(job: Job) => Element} */
function describe({ op, explain, tenant, conversation, id }) {
  const names = [tenant, conversation, id].filter(Boolean).join(" / ");
  const line = html("div", "", html("code", "", op), " ", explain && html("bdi", "explain", explain));
  return html("div", "job", line, html("div", "names", names));
}

/** @type {(label: string, job: RunningJob) => Element} */
function slot(label, job) {
  const retry = job.attempt > 1 && badge("warn", `attempt ${job.attempt}`);
  const time = html("span", "number", retry, " ", duration(job.running_ms));
  return html("li", "", html("span", "muted", label), describe(job), time);
}

/** @type {(node: PoolNode, now: number) => Element} */
function nodeCard(node, now) {
  const lost = node.state === "lost";
  const busy = busyWorkers(node);
  const facts = [
    !lost && `${busy} of ${plural(node.workers, "worker")} busy`,
    !lost && plural(node.clerks, "clerk"),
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

/** @type {Panel} */
function failures({ failures: rows, now_ms: now }) {
  const outcome = ({ status, code }) =>
    html("div", "", badge(status, words(status)), code !== status && html("div", "names", code));
  const columns = [
    ["When", "tight", (row) => ago(row.time_ms, now)],
    ["Outcome", "tight", outcome],
    ["Job (tenant / conversation / id)", "wide", describe],
  ];
  return [rows.length ? table(columns, rows) : empty("No job has failed lately.")];
}

/** @type {Panel} */
function dead({ dead: rows, dead_count: total, now_ms: now }) {
  if (!rows.length) return [empty("None. A message that cannot be read or answered would be listed here.")];
  const columns = [
    ["When", "tight", (row) => ago(row.time_ms, now)],
    ["Entry", "tight", (row) => html("span", "names", row.entry)],
    ["Reason", "wide", (row) => row.reason],
  ];
  return [table(columns, rows), total > rows.length && empty(`And ${count(total - rows.length)} older.`)];
}

/** @type {Record<string, Panel>} */
export const PANELS = { summary, queue, nodes, failures, dead };
