// Turns the snapshot's series into the three charts.

import { Chart } from "./chart.js";
import { byId } from "./dom.js";
import { count, duration, plural, words } from "./format.js";

/** @import { Plot } from "./chart.js" */
/** @import { Period, Point, Series } from "./snapshot.js" */

const COUNT_TICKS = [1, 10, 100, 1e3, 1e4, 1e5].flatMap((power) => [power, 2 * power, 5 * power]);
const TIME_TICKS = [
  ...COUNT_TICKS.filter((ms) => ms <= 10_000),
  ...[0.25, 1, 2, 5, 15, 60].map((minutes) => minutes * 60_000),
];

const charts = {
  throughput: new Chart(byId("throughput")),
  wait: new Chart(byId("wait")),
  run: new Chart(byId("run")),
};

/**
 * The number of jobs for each status that occurred, `ok` first.
 * @type {(points: Point[]) => Map<string, number>}
 */
export function totals(points) {
  const sums = new Map([["ok", 0]]);
  for (const [status, jobs] of points.flatMap((point) => Object.entries(point.outcomes))) {
    sums.set(status, (sums.get(status) ?? 0) + jobs);
  }
  return new Map([...sums].filter(([, jobs]) => jobs));
}

/** @type {(points: Point[], step: number, label: string) => Omit<Plot, "times" | "step">} */
function outcomes(points, step, label) {
  const traces = [...totals(points)].map(([status, jobs]) => ({
    name: words(status),
    tone: status,
    note: count(jobs),
    values: points.map((point) => point.outcomes[status] ?? 0),
  }));
  const caption = `per ${step === 60_000 ? "minute" : duration(step)}`;
  return { kind: "bars", traces, format: count, ticks: COUNT_TICKS, caption, summary: `${label}:` };
}

/**
 * @type {(points: Point[], period: Period, field: "wait_ms" | "run_ms", label: string) =>
 *   Omit<Plot, "times" | "step">}
 */
function percentiles(points, period, field, label) {
  const whole = period[field];
  const traces = ["p99", "p95", "p50"].map((name) => ({
    name,
    tone: name,
    note: whole && duration(whole[name]),
    values: points.map((point) => point[field]?.[name] ?? null),
  }));
  const summary = whole && `${label}, ${plural(whole.count, "job")}, slowest ${duration(whole.max)}:`;
  return { kind: "lines", traces, format: duration, ticks: TIME_TICKS, caption: "by minute", summary };
}

/** @type {(series: Series, minutes: number) => void} */
export function drawHistory({ step_ms: step, points: all, periods }, minutes) {
  const points = all.slice(-Math.ceil((minutes * 60_000) / step));
  const axis = { step, times: points.map((point) => point.time_ms) };
  const period = periods.find((each) => each.minutes === minutes);
  const label = minutes === 60 ? "Last hour" : `Last ${minutes} minutes`;
  charts.throughput.draw({ ...axis, ...outcomes(points, step, label) });
  charts.wait.draw({ ...axis, ...percentiles(points, period, "wait_ms", label) });
  charts.run.draw({ ...axis, ...percentiles(points, period, "run_ms", label) });
}
