/** From a model's tool call to a job, and from its result to what the model and the user get. */
import { describe, describeFailure } from "./describe";
import { InternalError, Rejected } from "./errors";
import { TOOLS, type Tool } from "./tools";
import type { FileChange, Fields, Result, StoredFile } from "./types";
import { isMap } from "./wire";

export interface Image {
  data: Buffer;
  mime: string;
}

/** A file to offer the user. Downloading it at `revision` gives what this call made. */
export interface Attachment extends Omit<StoredFile, "sha256"> {
  revision: number;
}

export interface ToolResult {
  /** For the model. */
  text: string;
  isError: boolean;
  /** For the model: what `view_file` rendered. */
  images: Image[];
  /** For the user, like `diff` and `attachments`. */
  explain: string | null;
  diff: string | null;
  attachments: Attachment[];
  /** The pool's answer; `null` if the call was too malformed to be sent. */
  result: (Result & Fields) | null;
}

type Call = (op: string, fields: Fields) => Promise<Result & Fields>;

function mistake(message: string): Rejected {
  return new Rejected("invalid_job", message);
}

function toolNamed(name: string): Tool {
  const tool = TOOLS.find((each) => each.name === name);
  if (tool) return tool;
  throw mistake(`There is no tool '${name}'. Use: ${TOOLS.map((each) => each.name).join(", ")}.`);
}

function parsed(args: unknown): Fields {
  let value = args;
  try {
    if (typeof args === "string") value = JSON.parse(args.trim() || "{}");
  } catch (error) {
    throw mistake(`The arguments are not valid JSON: ${(error as Error).message}`);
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

/**
 * Only what the tool's schema lists is passed on, so a model cannot choose a tenant or an id.
 * Optional arguments that are empty are dropped too, because some models fill in every argument.
 */
function jobFields(tool: Tool, args: Fields): Fields {
  const required = tool.input_schema.required.filter((name) => name !== "explain");
  const missing = required.filter((name) => (args[name] ?? null) === null);
  if (missing.length) throw mistake(`${tool.name} needs these arguments: ${missing.join(", ")}.`);
  const given = Object.keys(tool.input_schema.properties).filter(
    (name) => required.includes(name) || !isEmpty(name, args[name]),
  );
  return {
    ...Object.fromEntries(given.map((name) => [tool.rename[name] ?? name, args[name]])),
    ...tool.fixed,
  };
}

function attachments({ files = [], revision }: Result & { files?: FileChange[] }): Attachment[] {
  return files.flatMap((file) => {
    if (file.change !== "created" && file.change !== "modified") return [];
    return {
      path: file.path,
      size: file.size,
      mime: file.mime,
      kind: file.kind,
      revision: revision ?? 0,
    };
  });
}

function toolResult(op: string, result: Result & Fields): ToolResult {
  const { data, mime, diff } = result as Partial<Image & { diff: string }>;
  return {
    text: describe(op, result),
    isError: result.status !== "ok",
    images: op === "view" && data && mime ? [{ data, mime }] : [],
    explain: result.explain ?? null,
    diff: diff || null,
    attachments: attachments(result),
    result,
  };
}

function toolError(error: Rejected | InternalError): ToolResult {
  const result = error.result ? { ...error.result } : null;
  return {
    text: describeFailure(result?.status ?? "rejected", error),
    isError: true,
    images: [],
    explain: result?.explain ?? null,
    diff: null,
    attachments: [],
    result,
  };
}

/** Of the client's errors only Unavailable is thrown; the model can act on the others. */
export async function dispatch(name: string, args: unknown, call: Call): Promise<ToolResult> {
  try {
    const tool = toolNamed(name);
    return toolResult(tool.op, await call(tool.op, jobFields(tool, parsed(args))));
  } catch (error) {
    if (error instanceof Rejected || error instanceof InternalError) return toolError(error);
    throw error;
  }
}
