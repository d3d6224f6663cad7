/** A result as text that a model can act on, worded exactly as by the Python client. */
import { listFiles } from "./file-lists";
import { OTHER_FIELDS } from "./operations";
import type * as t from "./types";

const MOST_LINES = 200;
/** For the files that a call mentions in passing. */
const FEW_LINES = 20;
const OMISSIONS: Record<string, string> = {
  too_many: "stored, but not offered to the user: too many files",
  too_large: "not stored: too large",
  quota_exceeded: "not stored: the workspace is full",
  not_a_regular_file: "not stored: not a regular file",
  bad_name: "not stored: not a valid path",
  disk_full: "not stored: the run filled its disk",
};

function section(title: string, lines: string[] = []): string {
  const shown = lines.slice(0, MOST_LINES).map((line) => `- ${line}`);
  if (lines.length > MOST_LINES) shown.push(`- and ${lines.length - MOST_LINES} more`);
  return lines.length ? [`${title}:`, ...shown].join("\n") : "";
}

function files(
  title: string,
  entries: { path: string; change?: string; size?: number }[],
  mostLines: number,
): string {
  const listed = entries.map(({ path, change, size }) => ({ path, note: change, size }));
  return section(title, listFiles(listed, mostLines));
}

function changes(result: Partial<t.ChangeResult>): string {
  return files("Files changed", result.files ?? [], FEW_LINES);
}

function run(result: Partial<t.RunResult>): string[] {
  const printed = (["stdout", "stderr", "value"] as const).map((name) =>
    result[name] ? `${name}:\n${result[name].replace(/\n$/, "")}` : "",
  );
  const success = printed.some(Boolean) ? "Status: ok" : "Status: ok; nothing was printed";
  const omitted = (result.omitted ?? []).map(({ path, reason }) => ({
    path,
    note: OMISSIONS[reason] ?? reason,
  }));
  const hidden = (result.hidden ?? []).map((path) => ({ path }));
  return [
    result.status === "ok" ? success : "",
    ...printed,
    changes(result),
    section("Files omitted", listFiles(omitted, FEW_LINES)),
    files("Files hidden from this run", hidden, FEW_LINES),
  ];
}

function read({ total_lines, truncated, text }: t.ReadResult): string[] {
  // A CR at the very end may be half of a line end.
  const how = /\n|\r(?!$)/.test(text) ? ", so read on with offset" : " within a line";
  const cut = truncated ? `; the text was cut${how}; see the warning after it` : "";
  return [`[Lines in the file: ${total_lines}${cut}]`, text];
}

function skills(result: t.SkillListResult): string[] {
  const lines = result.skills.map(({ name, description }) => `${name}: ${description}`);
  return [section("Skills", lines) || "There are no skills."];
}

function asJson(value: unknown): string {
  return JSON.stringify(value, function (this: t.Fields, key, converted: unknown) {
    const original = this[key];
    return original instanceof Uint8Array ? `${original.length} bytes` : converted;
  });
}

/** For an operation that has no wording of its own. */
function plainly(op: string, result: t.Fields): string[] {
  const names = OTHER_FIELDS[op] ?? [];
  const lines = names.filter((n) => n in result).map((n) => `${n}: ${asJson(result[n])}`);
  return ["Status: ok", ...lines, names.includes("files") ? "" : changes(result)];
}

const WORDING: Record<string, (result: never) => string[]> = {
  run,
  read,
  write: (r: t.ChangeResult) => [changes(r) || "The file had that content already."],
  edit: (r: t.EditResult) => [changes(r) || "Nothing changed.", r.diff],
  list: (r: t.ListResult) => [files("Files", r.files, MOST_LINES) || "There are no files."],
  view: (r: t.ViewResult) => [`The image is ${r.width} x ${r.height} pixels. Pages: ${r.pages}.`],
  skill_list: skills,
  skill_mount: (r: t.SkillResult) => [r.text],
  skill_create: () => ["The skill is saved. Load it with use_skill."],
};

export function describeFailure(status: string, error: { code: string; message: string }): string {
  return `Status: ${status} (${error.code}). ${error.message}`;
}

export function describe(op: string, result: t.Result): string {
  const failure = result.error && describeFailure(result.status, result.error);
  const word = WORDING[op] ?? (() => plainly(op, { ...result }));
  const body = !failure || op === "run" ? word(result as never) : [];
  return [failure, ...body, section("Warnings", result.warnings)].filter(Boolean).join("\n");
}
