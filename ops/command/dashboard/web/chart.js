// A chart over time in SVG: stacked bars or lines, with axes and a legend. The pointer, a tap or the
// arrow keys show the values of one step.

import { html, svg, update } from "./dom.js";
import { clock } from "./format.js";

/**
 * @typedef {object} Trace
 * @property {string} name
 * @property {string} tone The class that colours it.
 * @property {(?number)[]} values One for each time; null where nothing was measured.
 * @property {string} [note] Follows the name in the legend.
 *
 * @typedef {object} Plot
 * @property {"bars" | "lines"} kind
 * @property {number[]} times Where each step begins.
 * @property {number} step
 * @property {Trace[]} traces
 * @property {(value: number) => string} format
 * @property {number[]} ticks Round distances between grid lines, ascending.
 * @property {string} caption
 * @property {?string} summary Heads the legend, and says what its figures cover.
 *
 * @typedef {{x: (index: number) => number, y: (value: number) => number, levels: number[]}} Scale
 */

const HEIGHT = 170;
const MARGIN = { top: 8, right: 4, bottom: 22, left: 56 };
const FLOOR = HEIGHT - MARGIN.bottom;
const GRID_LINES = 4;
const DOT = "m-1 0a1 1 0 0 0 2 0a1 1 0 0 0 -2 0"; // for a value with no neighbour to join
const TAP_REACH = 16; // a step can be much narrower than a finger
const LABEL_WIDTH = 52;
const LABEL_STEPS_MS = [1, 2, 5, 10, 15, 30, 60].map((minutes) => minutes * 60_000);

/** @type {(plot: Plot) => number} */
function peak({ kind, times, traces }) {
  const join = kind === "bars" ? (a, b) => a + b : (a, b) => Math.max(a, b);
  return Math.max(0, ...times.map((_, i) => traces.map((t) => t.values[i] ?? 0).reduce(join, 0)));
}

/** @type {(plot: Plot, width: number) => Scale} */
function scaleOf(plot, width) {
  const highest = peak(plot);
  const tick = plot.ticks.find((size) => size * GRID_LINES >= highest) ?? highest / GRID_LINES;
  const lines = Math.max(1, Math.ceil(highest / tick));
  const slot = (width - MARGIN.left - MARGIN.right) / Math.max(1, plot.times.length);
  return {
    x: (index) => MARGIN.left + index * slot,
    y: (value) => FLOOR - (value / (lines * tick)) * (FLOOR - MARGIN.top),
    levels: Array.from({ length: lines + 1 }, (_, line) => line * tick),
  };
}

/** @type {(plot: Plot, scale: Scale) => Element[]} */
function valueAxis({ times, format }, { x, y, levels }) {
  return levels.flatMap((level) => [
    svg("line", { class: "grid", x1: x(0), x2: x(times.length), y1: y(level), y2: y(level) }),
    svg("text", { x: x(0) - 6, y: y(level) + 4, "text-anchor": "end" }, level ? format(level) : "0"),
  ]);
}

/** @type {(plot: Plot, scale: Scale) => Element[]} */
function timeAxis({ times, step }, { x }) {
  const at = (time) => x((time - times[0]) / step);
  const every = LABEL_STEPS_MS.find((ms) => x(ms / step) - x(0) >= LABEL_WIDTH) ?? LABEL_STEPS_MS.at(-1);
  const marks = [];
  for (let time = Math.ceil(times[0] / every) * every; at(time) < x(times.length) - 8; time += every) {
    marks.push(
      svg("line", { class: "grid", x1: at(time), x2: at(time), y1: FLOOR, y2: FLOOR + 4 }),
      svg("text", { x: at(time), y: HEIGHT - 4, "text-anchor": "middle" }, clock(time).slice(0, 5)),
    );
  }
  return marks;
}

/** @type {Record<Plot["kind"], (plot: Plot, scale: Scale) => Element[]>} */
const MARKS = {
  bars({ times, traces }, { x, y }) {
    const slot = x(1) - x(0);
    const width = slot > 4 ? slot - 1 : slot;
    const stacks = times.map(() => 0);
    return traces.map(({ tone, values }) => {
      const boxes = values.map((value, i) => {
        const base = y(stacks[i]);
        stacks[i] += value;
        return value ? `M${x(i)} ${base}V${y(stacks[i])}h${width}V${base}z` : "";
      });
      return svg("path", { class: `bars ${tone}`, d: boxes.join("") });
    });
  },

  lines({ traces }, { x, y }) {
    return traces.map(({ tone, values }) => {
      const moves = values.map((value, i) => {
        if (value === null) return "";
        const place = `${x(i + 0.5)} ${y(value)}`;
        if (Number.isFinite(values[i - 1])) return `L${place}`;
        return Number.isFinite(values[i + 1]) ? `M${place}` : `M${place}${DOT}`;
      });
      return svg("path", { class: `line ${tone}`, d: moves.join("") });
    });
  },
};

/** @type {(trace: Trace, value?: string) => Element} */
const key = ({ tone, name }, value) =>
  html("li", "", html("i", `swatch ${tone}`), name, value && html("b", "", ` ${value}`));

export class Chart {
  #canvas = svg("svg", { height: HEIGHT, role: "img" });
  #drawing = svg("g", {});
  #cursor = svg("g", {});
  #tip = html("div", "tip");
  #legend = html("ul", "legend");
  #caption = html("span", "muted");
  /** @type {?Plot} */
  #plot = null;
  /** @type {?Scale} */
  #scale = null;
  /** @type {?number} The time of the step whose values are shown. */
  #chosen = null;

  /** @param {HTMLElement} section Has a heading; the chart goes below it. */
  constructor(section) {
    const heading = section.querySelector("h3");
    this.#canvas.setAttribute("aria-label", heading.textContent);
    this.#canvas.append(this.#drawing, this.#cursor);
    heading.append(this.#caption);
    const frame = html("div", "chart", this.#canvas, this.#tip);
    section.append(frame, this.#legend);
    frame.tabIndex = 0;
    frame.setAttribute("role", "group");
    frame.setAttribute("aria-label", `${heading.textContent}. The arrow keys show each minute's values.`);
    this.#tip.setAttribute("aria-live", "polite");
    for (const type of ["pointermove", "pointerdown"]) {
      frame.addEventListener(type, (event) => this.#point(event));
    }
    // A finger leaves as soon as it is lifted, so its choice stays until a tap elsewhere.
    frame.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#choose(-1));
    document.addEventListener("pointerdown", (event) => frame.contains(event.target) || this.#choose(-1));
    frame.addEventListener("focus", () => frame.matches(":focus-visible") && this.#choose(this.#newest()));
    frame.addEventListener("blur", () => this.#choose(-1));
    frame.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#plot && this.draw(this.#plot)).observe(frame);
  }

  /** @param {Plot} plot */
  draw(plot) {
    const { width } = this.#canvas.getBoundingClientRect();
    const scale = scaleOf(plot, width);
    const measured = plot.traces.some(({ values }) => values.some((value) => value !== null));
    const middle = { x: scale.x(plot.times.length / 2), y: FLOOR / 2, "text-anchor": "middle" };
    this.#plot = plot;
    this.#scale = scale;
    update(this.#drawing, [
      ...valueAxis(plot, measured ? scale : { ...scale, levels: [0] }),
      ...timeAxis(plot, scale),
      ...MARKS[plot.kind](plot, scale),
      !measured && svg("text", { class: "nothing", ...middle }, "No jobs in this period"),
    ]);
    update(this.#caption, [` ${plot.caption}`]);
    const keys = plot.traces.map((trace) => key(trace, trace.note));
    update(this.#legend, measured ? [html("li", "summary", plot.summary), ...keys] : []);
    this.#showValues();
  }

  /** @returns {number[]} The indexes of the steps in which a job finished. */
  #filled() {
    const { kind, times, traces } = this.#plot;
    const nothing = kind === "bars" ? 0 : null;
    return [...times.keys()].filter((i) => traces.some(({ values }) => values[i] !== nothing));
  }

  #newest() {
    return this.#filled().at(-1) ?? this.#plot.times.length - 1;
  }

  /** @param {PointerEvent} event */
  #point({ clientX, pointerType }) {
    const { x } = this.#scale;
    const place = clientX - this.#canvas.getBoundingClientRect().left;
    const distance = (index) => Math.abs(x(index + 0.5) - place);
    const near = pointerType === "mouse" ? [] : this.#filled().filter((i) => distance(i) <= TAP_REACH);
    this.#choose(near.sort((a, b) => distance(a) - distance(b))[0] ?? Math.floor((place - x(0)) / (x(1) - x(0))));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const last = this.#plot.times.length - 1;
    const at = this.#plot.times.indexOf(this.#chosen);
    const step = (by) => (at < 0 ? this.#newest() : Math.min(last, Math.max(0, at + by)));
    const index = { ArrowLeft: step(-1), ArrowRight: step(1), Home: 0, End: last, Escape: -1 }[event.key];
    if (index === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#choose(index);
  }

  /** @param {number} index One that no step has hides the values. */
  #choose(index) {
    if (!this.#plot) return;
    this.#chosen = this.#plot.times[index] ?? null;
    this.#showValues();
  }

  #showValues() {
    const { times, step, traces, format } = this.#plot;
    const { x } = this.#scale;
    const index = times.indexOf(this.#chosen);
    if (index < 0) {
      update(this.#tip, []);
      update(this.#cursor, []);
      return;
    }
    const rows = traces
      .filter(({ values }) => values[index] !== null)
      .map((trace) => key(trace, format(trace.values[index])));
    const period = html("div", "muted", `${clock(times[index])} to ${clock(times[index] + step)}`);
    const place = x(index + 0.5);
    update(this.#tip, [period, rows.length ? html("ul", "", ...rows) : "No jobs"]);
    update(this.#cursor, [svg("line", { class: "cursor", x1: place, x2: place, y1: 0, y2: FLOOR })]);
    this.#tip.classList.toggle("left", index > times.length / 2);
  }
}
