// The lists of failures and dead letters, and the filter that narrows them.

import { badge, byId, empty, html, table, update } from "./dom.js";
import { ago, clock, count, day, plural, words, zone } from "./format.js";
import { describe } from "./panels.js";

/** @import { Snapshot } from "./snapshot.js" */

const find = /** @type {HTMLInputElement} */ (byId("find"));
const outcome = /** @type {HTMLSelectElement} */ (byId("outcome"));

/** @type {Record<string, (status: string) => boolean>} */
const OUTCOMES = {
  all: () => true,
  pool: (status) => status === "internal_error",
  program: (status) => status !== "internal_error" && status !== "rejected",
  rejected: (status) => status === "rejected",
};

const CUT = "There were more: only the newest of each tenant and error code are listed.";

/**
 * Whether a row has every word of the filter. A word such as 14:39 is a time of day.
 * @type {(time: number, ...texts: (?string)[]) => boolean}
 */
function matches(time, ...texts) {
  const text = [day(time), ...texts].join(" ").toLowerCase();
  const has = (word) =>
    /^\d\d?:[\d:]*$/.test(word) ? clock(time).startsWith(word.replace(/^\d:/, "0$&")) : text.includes(word);
  return find.value.toLowerCase().split(/\s+/).every(has);
}

/** @type {(time: number, now: number) => Element} */
function when(time, now) {
  const date = day(time) !== day(now) && `${day(time)} `;
  return html("div", "when", html("time", "", date, clock(time)), " ", html("span", "muted", ago(time, now)));
}

/** @type {(shown: number, all: number, noun: string) => string} */
const tally = (shown, all, noun) => (shown < all ? `${count(shown)} of ` : "") + plural(all, noun);

/** @type {(snapshot: Snapshot) => void} */
function drawFailures({ failures: all, failures_cut: cut, now_ms: now }) {
  const rows = all.filter(
    ({ time_ms: time, status, code, op, tenant, conversation, id, explain }) =>
      OUTCOMES[outcome.value](status) &&
      matches(time, status, words(status), code, op, tenant, conversation, id, explain),
  );
  const result = ({ status, code }) =>
    html("div", "result", badge(status, words(status)), code !== status && html("span", "names", code));
  const columns = [
    [`When (${zone(now)})`, "tight", (row) => when(row.time_ms, now)],
    ["Outcome", "tight", result],
    ["Job (tenant / conversation / id)", "wide", describe],
  ];
  const none = all.length || cut ? "No listed failure matches." : "No job has failed in the last day.";
  update(byId("failures"), [rows.length ? table(columns, rows) : empty(none)]);
  update(byId("failures-note"), [
    all.length > 0 && `${tally(rows.length, all.length, "failure")} of the last day, at times in ${zone(now)}. `,
    cut && CUT,
  ]);
}

/** @type {(snapshot: Snapshot) => void} */
function drawDead({ dead: all, dead_count: total, now_ms: now }) {
  const rows = all.filter((row) => matches(row.time_ms, row.entry, row.reason));
  const columns = [
    [`When (${zone(now)})`, "tight", (row) => when(row.time_ms, now)],
    ["Entry", "tight", (row) => html("span", "names", row.entry)],
    ["Reason", "wide", (row) => row.reason],
  ];
  const none = all.length
    ? "No listed dead letter matches the filter above."
    : "None. A message that cannot be read or answered would be listed here.";
  update(byId("dead"), [rows.length ? table(columns, rows) : empty(none)]);
  update(byId("dead-note"), [
    all.length > 0 && `${tally(rows.length, all.length, "dead letter")}. `,
    total > all.length && `Redis holds ${count(total - all.length)} older, which are not listed.`,
  ]);
}

/** @type {(snapshot: Snapshot) => void} */
export function drawLists(snapshot) {
  drawFailures(snapshot);
  drawDead(snapshot);
}
