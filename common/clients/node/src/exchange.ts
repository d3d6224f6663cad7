/** Sees a job through to its result: watching for it, checking on it, and sending it again. */
import { setTimeout as sleep } from "node:timers/promises";
import { SandpoolError, Unavailable, errorOf } from "./errors";
import { isPermanent } from "./link";
import type { Pool } from "./pool";
import { type Entry, type Watch, deliver, field } from "./replies";
import type { Event, Result } from "./types";
import { decodeEvent } from "./wire";

const FIRST_CHECK_MS = 1000;
const LAST_CHECK_MS = 4000;
const RETRY_MS = 100;
/** A check fetches the job's payload, so a large job is checked on less often. */
const CHECK_BYTES_PER_MS = 2000;
const MOST_LOSSES = 10;

function isOverloaded(result: Result): boolean {
  return result.error?.code === "overloaded";
}

/** What a job's sender and a mere follower share. */
abstract class Exchange implements Watch {
  cursor = "0-0";
  protected onEvent: (event: Event) => void = () => undefined;
  protected result?: Result;
  #failure?: SandpoolError;
  #troubledSince?: number;
  #wake?: () => void;

  constructor(
    protected readonly pool: Pool,
    readonly stream: string,
    readonly id: string,
  ) {}

  receive(bytes: Buffer, entry: string): void {
    if (this.result) return;
    try {
      const event = decodeEvent(bytes);
      if (event.type !== "result") return this.onEvent(event);
      this.result = event;
      this.pool.remember(this.stream, entry);
    } catch (error) {
      const message = `an event of job ${this.id} is unreadable: ${(error as Error).message}`;
      this.#failure = new SandpoolError("bad_event", message);
    }
    this.#wake?.();
  }

  /** Waits for a result. Gives none if `check`, which runs now and then, finds the job gone. */
  protected async wait(check: () => Promise<boolean>, extraMs = 0): Promise<Result | undefined> {
    this.pool.replies.add(this);
    try {
      for (let pause = FIRST_CHECK_MS; ; pause = Math.min(2 * pause, LAST_CHECK_MS)) {
        if (!this.result) await this.#pause(Math.min(pause, this.pool.patienceMs / 2) + extraMs);
        if (this.#failure) throw this.#failure;
        if (this.result || !(await this.persist(check))) return this.result;
      }
    } finally {
      this.pool.replies.remove(this);
    }
  }

  /** Repeats a step for as long as Redis fails and patience lasts. */
  protected async persist<T>(step: () => Promise<T>): Promise<T> {
    for (;;) {
      if (this.pool.closed) throw new Unavailable(this.id, "the client is closed");
      try {
        return await step();
      } catch (error) {
        if (error instanceof SandpoolError) throw error;
        if (isPermanent(error as Error) || !this.isPatient()) {
          throw new Unavailable(this.id, `${this.pool.label}: ${String(error)}`, error);
        }
      }
      await sleep(RETRY_MS);
    }
  }

  /** Notes trouble, and says whether patience will still last in `aheadMs`. */
  protected isPatient(aheadMs = 0): boolean {
    this.#troubledSince ??= performance.now();
    return performance.now() + aheadMs - this.#troubledSince < this.pool.patienceMs;
  }

  /** Patience is not spent on a job that waits or runs in a pool that has a scheduler. */
  protected async confirmService(): Promise<void> {
    if (await this.pool.hasScheduler()) {
      this.#troubledSince = undefined;
    } else if (!this.isPatient()) {
      throw new Unavailable(
        this.id,
        `no scheduler serves ${this.pool.label}; the job stays queued`,
      );
    }
  }

  protected async catchUp(): Promise<void> {
    for await (const page of this.pool.pages(this.stream, this.cursor)) deliver(page, [this]);
  }

  #pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.pool.listeners.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, this.pool.closed ? 0 : ms);
      this.pool.listeners.add((this.#wake = wake));
    });
  }
}

/** A job of this client's own, which it can therefore send again. */
export class Sending extends Exchange {
  readonly #job: Buffer;
  #entry = "";
  #backingOff = false;
  #cancel?: () => Promise<boolean>;

  constructor(pool: Pool, stream: string, id: string, job: Buffer) {
    super(pool, stream, id);
    this.#job = job;
  }

  async send(): Promise<void> {
    const { entry, cursor } = await this.persist(() => this.pool.add(this.#job, this.stream));
    this.#entry = entry;
    this.cursor = cursor;
    this.result = undefined;
  }

  /** To be called after `send`. */
  async follow(onEvent = this.onEvent): Promise<Result> {
    this.onEvent = onEvent;
    for (let losses = 0; ;) {
      const result = await this.wait(() => this.#check(), this.#job.length / CHECK_BYTES_PER_MS);
      if (result) {
        if (!isOverloaded(result) || !(await this.#backOff(result))) return result;
        if (this.#cancel) return this.#withdrawn();
      } else if (++losses > MOST_LOSSES) {
        throw new Unavailable(this.id, `it vanished from ${this.pool.label} ${losses} times`);
      }
      await this.send();
      await this.#cancel?.();
    }
  }

  /** `cancel` asks the pool, which cannot withdraw a job that it has turned away or lost. */
  withdraw(cancel: () => Promise<boolean>): Promise<boolean> {
    this.#cancel = cancel;
    return this.#backingOff ? Promise.resolve(true) : cancel();
  }

  async #check(): Promise<boolean> {
    const queued = await this.pool.isQueued(this.#entry);
    await this.catchUp();
    if (!queued || this.result) return false;
    await this.confirmService();
    return true;
  }

  async #backOff({ retry_after_ms: least = RETRY_MS }: Result): Promise<boolean> {
    if (!this.isPatient(least)) return false;
    this.#backingOff = true;
    // The jitter keeps jobs that were turned away together from coming back together.
    if (!this.#cancel) await sleep(least * (1 + Math.random() / 4));
    this.#backingOff = false;
    return true;
  }

  #withdrawn(): Result {
    const error = { code: "cancelled", message: "the job was cancelled before it was queued" };
    return { id: this.id, status: "cancelled", error, revision: null, warnings: [] };
  }
}

/** A job that someone else sent, and resends if need be. */
export class Following extends Exchange {
  /** The current sending's first event. While Redis has that, it has not lost the job. */
  #anchor?: string;
  #overloaded?: Result;

  override receive(bytes: Buffer, entry: string): void {
    this.#anchor ??= entry;
    super.receive(bytes, entry);
  }

  async follow(onEvent: (event: Event) => void): Promise<Result> {
    this.onEvent = onEvent;
    this.#replay(await this.persist(() => this.#backlog()));
    for (;;) {
      const result = await this.wait(() => this.#check());
      if (result && !isOverloaded(result)) return result;
      this.#overloaded = result;
      this.result = this.#anchor = undefined;
    }
  }

  async #backlog(): Promise<{ own: Entry[]; end: string }> {
    const own: Entry[] = [];
    let end = this.cursor;
    for await (const page of this.pool.pages(this.stream, end)) {
      own.push(...page.filter((entry) => field(entry, "id")?.toString() === this.id));
      end = page.at(-1)?.[0].toString() ?? end;
    }
    return { own, end };
  }

  /** A sending that was rejected or broke down is passed over if another came after it. */
  #replay({ own, end }: { own: Entry[]; end: string }): void {
    for (const entry of own) {
      if (this.result && errorOf(this.result)) this.result = this.#anchor = undefined;
      deliver([entry], [this]);
    }
    this.cursor = end;
  }

  async #check(): Promise<boolean> {
    await this.catchUp();
    if (this.result) return false;
    if (this.#anchor && (await this.pool.holds(this.stream, this.#anchor))) {
      await this.confirmService();
      return true;
    }
    this.#anchor = undefined;
    if (this.isPatient()) return true;
    const reason =
      "it was never sent to this conversation, or its events have expired or been lost";
    throw (this.#overloaded && errorOf(this.#overloaded)) ?? new Unavailable(this.id, reason);
  }
}
