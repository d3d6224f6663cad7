import { Rejected, errorOf } from "./errors";
import type { Event, Output, Result, RunResult } from "./types";

/** What a run's result is completed with, as a cancelled one may lack these. */
function emptyRun(): Omit<RunResult, keyof Result> {
  return {
    exit_code: null,
    signal: null,
    stdout: "",
    stderr: "",
    stdout_truncated: false,
    stderr_truncated: false,
    value: null,
    files: [],
    omitted: [],
    hidden: [],
  };
}

export function checked(result: Result): Result {
  const error = errorOf(result);
  if (error) throw error;
  return result;
}

/** For methods that return only a part of the result, and so cannot show a cancellation. */
export function completed<R extends Result>(result: R): R {
  if (result.error) throw new Rejected(result.error.code, result.error.message, result);
  return result;
}

/** Where a Job's events come from. */
export interface Source {
  /** Passes on the events before the result, and gives the result. Called at most once. */
  follow(onEvent: (event: Event) => void): Promise<Result>;
  cancel(): Promise<boolean>;
}

/** A run that is under way or done. Iterating gives its live output, always from the beginning. */
export class Job implements AsyncIterable<Output> {
  readonly #source: Source;
  readonly #output: Output[] = [];
  readonly #waiting: (() => void)[] = [];
  #outcome?: Promise<RunResult>;
  #begun = false;
  #settled = false;

  constructor(
    readonly id: string,
    source: Source,
  ) {
    this.#source = source;
  }

  /** A program that fails is a result too. Throws Rejected, InternalError or Unavailable. */
  result(): Promise<RunResult> {
    if (!this.#outcome) {
      this.#outcome = this.#source
        .follow((event) => this.#record(event))
        .then((result) => ({ ...emptyRun(), ...checked(result) }));
      const settle = () => {
        this.#settled = true;
        this.#wake();
      };
      this.#outcome.then(settle, settle);
    }
    return this.#outcome;
  }

  /** True if the job will change nothing; false if it came too late. */
  cancel(): Promise<boolean> {
    return this.#source.cancel();
  }

  /** Ends with the job, and throws what `result` throws. Leaving early does not cancel the job. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Output> {
    const outcome = this.result();
    for (let next = 0; next < this.#output.length || !this.#settled;) {
      const piece = this.#output[next];
      if (piece) {
        next++;
        yield piece;
      } else {
        await new Promise<void>((resolve) => this.#waiting.push(resolve));
      }
    }
    await outcome;
  }

  #record(event: Event): void {
    if (event.type === "output") {
      this.#output.push({ channel: event.channel, text: event.text, attempt: event.attempt });
    } else if (event.type === "started") {
      if (this.#begun) this.#output.push({ channel: "retry", text: "", attempt: event.attempt });
      this.#begun = true;
    }
    this.#wake();
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
