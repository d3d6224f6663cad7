// The table of usage by day and tenant. It has a request of its own, which is made less often.

import { byId, empty, html, table, update } from "./dom.js";
import { count, duration, plural } from "./format.js";
import { ask } from "./snapshot.js";

/**
 * @typedef {object} Row
 * @property {string} day
 * @property {?string} tenant Null for the sum of those that Redis does not tell apart.
 * @property {number} jobs
 * @property {number} run_ms
 * @property {number} cpu_ms
 *
 * @typedef {{days: number, kept_days: number, usage: Row[]}} Report
 */

const REFRESH_MS = 5000;
const LISTED_TENANTS = 20;

let dueAt = 0;

/** @type {(rows: Row[]) => Omit<Row, "day" | "tenant">} */
function total(rows) {
  const sum = (field) => rows.reduce((result, row) => result + row[field], 0);
  return { jobs: sum("jobs"), run_ms: sum("run_ms"), cpu_ms: sum("cpu_ms") };
}

/**
 * The day's busiest tenants, the sum of the rest, and the total.
 * @type {(day: string, rows: Row[]) => Element}
 */
function dayTable(day, rows) {
  const lines = rows.slice(0, LISTED_TENANTS).map((row) => ({ ...row, label: row.tenant ?? "Other tenants" }));
  const rest = rows.slice(LISTED_TENANTS);
  if (rest.length) {
    const least = rest.some((row) => row.tenant === null) ? "At least " : "";
    const label = html("span", "muted", `${least}${plural(rest.length, "more tenant")}, not listed`);
    lines.push({ ...total(rest), label });
  }
  if (rows.length > 1) lines.push({ ...total(rows), label: html("strong", "", "All tenants") });
  const columns = [
    [day, "wide", (line) => line.label],
    ["Jobs", "number", (line) => count(line.jobs)],
    ["Run time", "number", (line) => duration(line.run_ms)],
    ["CPU time", "number", (line) => duration(line.cpu_ms)],
  ];
  return table(columns, lines);
}

/** @type {(report: Report) => void} */
function draw({ days, kept_days: kept, usage }) {
  const rowsOf = (day) => usage.filter((row) => row.day === day);
  const tables = [...new Set(usage.map((row) => row.day))].map((day) => dayTable(day, rowsOf(day)));
  update(byId("usage"), tables.length ? tables : [empty("No job was served in these days.")]);
  update(byId("usage-note"), [
    `The last ${days} days in UTC, with the most run time first. `,
    html("code", "", "sandpool usage"),
    ` lists every tenant, ${kept} days back.`,
  ]);
}

/** It never rejects: a failure takes the place of the table. */
export async function refreshUsage() {
  if (performance.now() < dueAt) return;
  dueAt = performance.now() + REFRESH_MS;
  try {
    const report = await (await ask("api/usage")).json();
    if (report.error) throw new Error(report.error);
    draw(report);
  } catch (error) {
    update(byId("usage"), [empty(`The usage cannot be read: ${error.message}`)]);
  }
}
