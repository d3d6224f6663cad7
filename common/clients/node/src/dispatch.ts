/** From a model's tool call to a job, and from its result to what the model and the user get. */
import { setTimeout as sleep } from "node:timers/promises";
import { ignored, jobFields, parse } from "./arguments";
import { describe, describeFailure } from "./describe";
import { InternalError, Rejected, SandpoolError } from "./errors";
import type { Job } from "./job";
import { toolNamed } from "./tools";
import type { CallOptions, FileChange, Fields, Output, Result, StoredFile } from "./types";
import { wireNames } from "./wire";

/** No pool has this operation, so a job that names it is rejected, and changes nothing. */
const MALFORMED = "malformed_tool_call";
const NOTICE_MS = 2000;

export interface DispatchOptions extends CallOptions {
  /** Gets each piece of a run's live output. A promise that it returns is awaited. */
  onOutput?: (piece: Output) => unknown;
  /** Publishes a run's live output, for a follower that knows the `id`. */
  stream?: boolean;
}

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

/** How a conversation sends jobs. */
export interface Sender {
  call(op: string, fields: Fields): Promise<Result & Fields>;
  start(fields: Fields): Promise<Job>;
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
async function outcome(op: string, answer: Promise<Result>): Promise<ToolResult> {
  try {
    return toolResult(op, { ...(await answer) });
  } catch (error) {
    if (error instanceof Rejected || error instanceof InternalError) return toolError(error);
    throw error;
  }
}

/** The job's own error is left to `outcome`, and so kept apart from one of the callback. */
async function* output(starting: Promise<Job>): AsyncGenerator<Output> {
  try {
    yield* await starting;
  } catch (error) {
    if (!(error instanceof SandpoolError)) throw error;
  }
}

async function carryOut(
  sender: Sender,
  op: string,
  fields: Fields,
  { onOutput, stream }: DispatchOptions,
): Promise<ToolResult> {
  if (op !== "run" || !(onOutput || stream)) return outcome(op, sender.call(op, fields));
  const starting = sender.start({ ...fields, stream: true });
  if (onOutput) for await (const piece of output(starting)) await onOutput(piece);
  const answer = starting.then((job) => job.result());
  return outcome(op, answer);
}

/** Has the pool publish a rejection under the id of a call that could not be sent. */
async function tellFollowers(sender: Sender, envelope: Fields): Promise<void> {
  const notice = sender.call(MALFORMED, envelope).catch(() => undefined);
  await Promise.race([notice, sleep(NOTICE_MS, undefined, { ref: false })]);
}

export async function dispatch(
  sender: Sender,
  name: string,
  args: unknown,
  options: DispatchOptions,
): Promise<ToolResult> {
  const envelope = wireNames({ ...options, onOutput: null, stream: null });
  let advice = "";
  let prepared: [op: string, fields: Fields] | Rejected;
  try {
    const tool = toolNamed(name);
    const given = parse(args);
    advice = ignored(tool, given);
    prepared = [tool.op, { ...jobFields(tool, given), ...envelope }];
  } catch (error) {
    if (!(error instanceof Rejected)) throw error;
    prepared = error;
  }
  const done =
    prepared instanceof Rejected
      ? toolError(prepared)
      : await carryOut(sender, ...prepared, options);
  if (!done.result && envelope.id !== undefined) await tellFollowers(sender, envelope);
  return { ...done, text: [done.text, advice].filter(Boolean).join("\n") };
}
