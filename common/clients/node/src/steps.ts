/** The jobs that together carry out one call, such as the parts of an upload. */
import { randomUUID } from "node:crypto";
import type { Sending } from "./exchange";
import { checked, completed } from "./job";
import type { Pool } from "./pool";
import type { Fields, Result } from "./types";

/** Sends a job of the conversation, or only makes one. */
interface JobMaker {
  send(op: string, fields: object): Promise<Sending>;
  encode(op: string, fields: object): Buffer;
}

/** A job that Redis has. Its result need not be awaited. */
export interface Step<R> {
  result: Promise<R>;
  abandon(): void;
}

export class Steps {
  constructor(
    readonly pool: Pool,
    private readonly maker: JobMaker,
    readonly envelope: Fields,
    readonly signal?: AbortSignal,
  ) {}

  /** Does the step that stands for the whole call, and so has its id and its explanation. */
  async call<R extends Result>(op: string, fields: Fields): Promise<R> {
    this.signal?.throwIfAborted();
    const sending = await this.maker.send(op, { ...this.envelope, ...fields });
    return checked(await sending.follow()) as R;
  }

  /** Sends another step, whose events stay out of the conversation's reply stream. */
  async send<R extends Result>(op: string, stream: string, fields: Fields): Promise<Step<R>> {
    this.signal?.throwIfAborted();
    const own = { id: undefined, explain: undefined, reply_to: stream };
    const sending = await this.maker.send(op, { ...this.envelope, ...own, ...fields });
    const result = sending.follow().then((event) => completed(checked(event)) as R);
    result.catch(() => undefined);
    return { result, abandon: () => sending.abandon() };
  }

  /** Waits for `work`, but throws as soon as the call is given up. */
  async unlessAborted<T>(work: Promise<T>): Promise<T> {
    let abort = (): void => undefined;
    const aborted = new Promise<void>((resolve) => (abort = resolve));
    this.signal?.addEventListener("abort", abort);
    if (this.signal?.aborted) abort();
    await Promise.race([work, aborted]).finally(() =>
      this.signal?.removeEventListener("abort", abort),
    );
    this.signal?.throwIfAborted();
    return work;
  }

  /** Sends a job of `op` if `work` fails, or if the client is closed meanwhile. */
  async undoneBy<T>(op: string, fields: Fields, work: () => Promise<T>): Promise<T> {
    const name = randomUUID();
    const own = { id: name, explain: undefined, reply_to: name, max_wait_ms: undefined };
    const job = this.maker.encode(op, { ...this.envelope, ...own, ...fields });
    this.pool.partingJobs.add(job);
    try {
      return await work();
    } catch (error) {
      await this.pool.sendPartingJob(job);
      throw error;
    } finally {
      this.pool.partingJobs.delete(job);
    }
  }
}
