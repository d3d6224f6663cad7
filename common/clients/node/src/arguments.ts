/** Reads the arguments of a tool call as a model sends them, slips included. */
import { Rejected } from "./errors";
import { unfence } from "./fences";
import type { Tool } from "./tools";
import type { Fields } from "./types";
import { isMap } from "./wire";

const MOST_UNKNOWN = 10;
const LONGEST_NAME = 40;

function mistake(message: string): Rejected {
  return new Rejected("invalid_job", message);
}

export function parse(args: unknown): Fields {
  let value = args;
  // Some models encode their JSON twice.
  for (let round = 0; round < 2 && typeof value === "string"; round++) {
    try {
      value = JSON.parse(value.trim() || "{}");
    } catch (error) {
      throw mistake(`The arguments are not valid JSON: ${(error as Error).message}`);
    }
  }
  value ??= {};
  if (!isMap(value)) throw mistake("The arguments must be a JSON object.");
  return value;
}

/** White space is something only as a program's input. */
function isEmpty(name: string, value: unknown): boolean {
  if (typeof value === "string") return !(name === "stdin" ? value : value.trim());
  return Array.isArray(value) ? !value.length : (value ?? null) === null;
}

function asString(value: unknown): unknown {
  return typeof value === "string" || value instanceof Uint8Array ? value : undefined;
}

function asInteger(value: unknown): unknown {
  if (typeof value === "string") return /^ *-?[0-9]{1,15} *$/.test(value) ? +value : undefined;
  return Number.isInteger(value) ? value : undefined;
}

function asBoolean(value: unknown): unknown {
  if (typeof value !== "string") return typeof value === "boolean" ? value : undefined;
  const word = value.trim().toLowerCase();
  return word === "true" || word === "false" ? word === "true" : undefined;
}

function asList(given: unknown, name: string): unknown {
  let value = given;
  try {
    if (typeof value === "string" && value.startsWith("[")) value = JSON.parse(value);
  } catch {
    // It is a name that begins with a bracket.
  }
  // A command line in one string could be split in several ways.
  if (typeof value === "string" && !(name === "args" && value.includes(" "))) return [value];
  const isWord = (item: unknown) => typeof item === "string" || typeof item === "number";
  return Array.isArray(value) && value.every(isWord) ? value.map(String) : undefined;
}

const TYPES = {
  string: { read: asString, expected: "a string" },
  integer: { read: asInteger, expected: "a whole number, such as 2" },
  boolean: { read: asBoolean, expected: "true or false" },
  array: { read: asList, expected: 'a list of strings, such as ["a", "b"]' },
};

/** A value as the type that the schema asks for, if it can mean only one thing. */
function typed(name: string, schema: Fields, value: unknown): unknown {
  const { read, expected } = TYPES[schema.type as keyof typeof TYPES];
  const result = read(value, name);
  if (result === undefined) throw mistake(`${name} must be ${expected}.`);
  return result;
}

/** Takes a run's code out of its fence, and settles its language as `run` does. */
function withBareProgram(tool: Tool, given: Fields): Fields {
  const key = Object.keys(tool.rename).find((name) => tool.rename[name] === "code") ?? "code";
  const code = given[key];
  const bare = typeof code === "string" ? unfence(code) : undefined;
  const settled = { ...given, [key]: bare?.program ?? code };
  if (isEmpty("language", given.language)) {
    settled.language = bare?.language ?? (isEmpty("path", given.path) ? "python" : "");
  }
  return settled;
}

/** A sentence on the arguments that the tool does not have, if there are any. */
export function ignored(tool: Tool, given: Fields): string {
  const known = Object.keys(tool.input_schema.properties);
  const taken = [...known, ...Object.keys(tool.limits)];
  const unknown = Object.keys(given).filter((n) => !taken.includes(n) && !isEmpty(n, given[n]));
  if (!unknown.length) return "";
  const shown = unknown.sort().slice(0, MOST_UNKNOWN);
  const names = shown.map((name) => name.slice(0, LONGEST_NAME)).join(", ");
  return `These arguments were ignored: ${names}. ${tool.name} takes: ${known.join(", ")}.`;
}

/** A model that must fill in every argument sends 0 or -1 for one that it does not want. */
function askedLimits(tool: Tool, given: Fields): Fields {
  const asked = Object.keys(tool.limits)
    .filter((name) => !isEmpty(name, given[name]))
    .map((name) => [name, typed(name, { type: "integer" }, given[name])] as const)
    .filter(([, number]) => number !== 0 && number !== -1);
  return asked.length ? { limits: Object.fromEntries(asked) } : {};
}

/**
 * Only what the tool lists is passed on, so a model cannot choose a tenant or an id.
 * Optional arguments that are empty are dropped too, because some models fill in every argument.
 */
export function jobFields(tool: Tool, given: Fields): Fields {
  // Neither a forgotten explanation nor a forgotten language is worth another turn of the model.
  const required = tool.input_schema.required.filter((n) => n !== "explain" && n !== "language");
  const missing = required.filter((name) => (given[name] ?? null) === null);
  if (missing.length) throw mistake(`${tool.name} needs these arguments: ${missing.join(", ")}.`);
  const args = tool.op === "run" ? withBareProgram(tool, given) : given;
  const fields = Object.entries(tool.input_schema.properties)
    .filter(([name]) => required.includes(name) || !isEmpty(name, args[name]))
    .map(([name, schema]) => [tool.rename[name] ?? name, typed(name, schema, args[name])] as const);
  return { ...Object.fromEntries(fields), ...askedLimits(tool, given), ...tool.fixed };
}
