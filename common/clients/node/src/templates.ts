/** Fills a pool's facts into a text. schemas/operations/README.md has the rules. */
import { isMap } from "./wire";

export type Template = readonly (readonly string[])[];

const PLACE = /\{(\??)([^{} ]+) ?([^{}]*)\}/g;

/** The value at a path such as `limits.memory_mb`, or `undefined`. */
export function fact(capabilities: object, path: string): unknown {
  let value: unknown = capabilities;
  for (const key of path.split(".")) value = isMap(value) ? value[key] : undefined;
  return value ?? undefined;
}

/** A list's items or a map's keys. */
function namesIn(value: unknown): string[] | undefined {
  if (Array.isArray(value)) return value.map(String);
  return isMap(value) ? Object.keys(value) : undefined;
}

function isKnown(sentence: string, capabilities: object): boolean {
  return [...sentence.matchAll(PLACE)].every(([, isCondition, path = ""]) => {
    const value = fact(capabilities, path);
    const isEmpty = value === "" || namesIn(value)?.length === 0;
    return value !== undefined && (isCondition ? value !== false : !isEmpty);
  });
}

function enumerate(present: string[], chosen: string[], mostNames: number): string {
  const found = chosen.filter((name) => present.includes(name));
  const names = (found.length ? found : present).slice(0, mostNames);
  if (names.length < present.length) names.push(`${present.length - names.length} more`);
  return [names.slice(0, -1).join(", "), names.at(-1)].filter(Boolean).join(" and ");
}

function spell(path: string, value: unknown): string {
  if (typeof value !== "number") return String(value);
  const grouped = (number: number) => number.toLocaleString("en-US");
  if (!path.endsWith("_ms")) return grouped(value);
  return value % 1000 ? `${grouped(value)} ms` : `${grouped(value / 1000)} s`;
}

function join(sentences: string[], capabilities: object, mostNames: number): string {
  const replace = (_: string, isCondition: string, path: string, chosen: string) => {
    if (isCondition) return "";
    const value = fact(capabilities, path);
    const present = namesIn(value);
    return present ? enumerate(present, chosen.split(" "), mostNames) : spell(path, value);
  };
  return sentences
    .map((sentence) => sentence.replace(PLACE, replace))
    .filter(Boolean)
    .join(" ");
}

/** The text, with its lists of names shortened until it has at most `room` characters. */
export function fill(template: Template, capabilities: object, room = Infinity): string {
  const sentences = template.map((part) => part.find((text) => isKnown(text, capabilities)) ?? "");
  let text = join(sentences, capabilities, Infinity);
  for (let most = Math.floor(room / "a, ".length); text.length > room && most > 0; most--) {
    text = join(sentences, capabilities, most);
  }
  return text;
}
