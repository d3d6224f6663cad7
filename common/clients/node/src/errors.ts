import type { Result } from "./types";

export class SandpoolError extends Error {
  override name = "SandpoolError";

  /** `result` is the pool's answer, if there was one. */
  constructor(
    readonly code: string,
    message: string,
    readonly result?: Result,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** The job was refused, and the workspace is as it was. */
export class Rejected extends SandpoolError {
  override name = "Rejected";
}

/** The pool failed to carry the job out, and the workspace is as it was. */
export class InternalError extends SandpoolError {
  override name = "InternalError";
}

export type Reason =
  | "unreachable"
  | "refused"
  | "no_scheduler"
  | "no_node"
  | "overloaded"
  | "too_large"
  | "lost"
  | "unknown_job"
  | "closed";

/** No result could be had. The outcome is unknown; sending the job again under `jobId` is safe. */
export class Unavailable extends SandpoolError {
  override name = "Unavailable";

  constructor(
    readonly jobId: string,
    detail: string,
    cause?: unknown,
    readonly reason: Reason = "unreachable",
  ) {
    const message = `no result for job ${jobId}: ${detail}; its outcome is unknown`;
    super("unavailable", message, undefined, { cause });
  }
}

/** The error that a result stands for. A program's own failure is none. */
export function errorOf(result: Result): SandpoolError | undefined {
  const { code, message } = result.error ?? { code: result.status, message: result.status };
  if (result.status === "rejected") return new Rejected(code, message, result);
  if (result.status === "internal_error") return new InternalError(code, message, result);
  return undefined;
}
