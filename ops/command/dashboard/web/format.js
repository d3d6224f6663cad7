// Figures as people read them.

/** @type {(value: number) => string} */
export const count = (value) => value.toLocaleString("en");

/** @type {(value: number, noun: string) => string} */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(value: number) => string} */
const short = (value) => count(Number(value.toFixed(value < 10 ? 1 : 0)));

/**
 * Three digits, cut off and not rounded, so that no time reads as longer than it was.
 * @type {(value: number) => string}
 */
const exact = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3, roundingMode: "trunc" });

/** @type {(units: [number, string][], digits: (value: number) => string) => (value: number) => string} */
const inUnits = (units, digits) => (value) => {
  const [size, name] = units.find(([least]) => value >= least) ?? units.at(-1);
  return `${digits(Math.max(0, value) / size)} ${name}`;
};

/** @type {[number, string][]} */
const TIME_UNITS = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"], [1, "ms"]];

/** These take milliseconds. An age grows as one looks, so it has fewer digits. */
export const duration = inUnits(TIME_UNITS, exact);
export const age = inUnits(TIME_UNITS, short);

export const bytes = inUnits([[2 ** 40, "TB"], [2 ** 30, "GB"], [2 ** 20, "MB"], [2 ** 10, "KB"], [1, "B"]], short);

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

/** @type {(options: Intl.DateTimeFormatOptions) => Intl.DateTimeFormat} */
const calendar = (options) => new Intl.DateTimeFormat("en", options);
const DAY = calendar({ month: "short", day: "numeric" });

/** @type {(ms: number) => string} */
export const day = (ms) => DAY.format(ms);

/**
 * The browser's zone, such as GMT+1.
 * @type {(ms: number) => string}
 */
export const zone = (ms) => calendar({ timeZoneName: "short" }).formatToParts(ms).at(-1).value;

/** @type {(ms: number, now: number) => string} */
export function ago(ms, now) {
  const seconds = Math.floor((now - ms) / 1000);
  return seconds < 1 ? "just now" : `${age(seconds * 1000)} ago`;
}

/** @type {(status: string) => string} */
export const words = (status) => status.replaceAll("_", " ");
