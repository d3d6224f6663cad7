// Figures as people read them.

/** @type {(value: number) => string} */
export const count = (value) => value.toLocaleString("en");

/** @type {(value: number, noun: string) => string} */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(value: number) => string} */
const short = (value) => count(Number(value.toFixed(value < 10 ? 1 : 0)));

/** @type {(units: [number, string][]) => (value: number) => string} */
const inUnits = (units) => (value) => {
  const [size, name] = units.find(([least]) => value >= least) ?? units.at(-1);
  return `${short(Math.max(0, value) / size)} ${name}`;
};

/** Takes milliseconds. */
export const duration = inUnits([[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"], [1, "ms"]]);

export const bytes = inUnits([[2 ** 30, "GB"], [2 ** 20, "MB"], [2 ** 10, "KB"], [1, "B"]]);

/** @type {(part: number, whole: number) => string} */
export function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.1 ? "<0.1%" : `${short(value)}%`;
}

/**
 * The time of day in the browser's zone, as HH:MM:SS.
 * @type {(ms: number) => string}
 */
export const clock = (ms) => new Date(ms).toTimeString().slice(0, 8);

/** @type {(ms: number, now: number) => string} */
export function ago(ms, now) {
  const seconds = Math.floor((now - ms) / 1000);
  return seconds < 1 ? "just now" : `${duration(seconds * 1000)} ago`;
}

/** @type {(status: string) => string} */
export const words = (status) => status.replaceAll("_", " ");
