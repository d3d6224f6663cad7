/** Sees a job through to its result: watching for it, checking on it, and sending it again. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Reason, Rejected, SandpoolError, Unavailable, errorOf } from "./errors";
import { isPermanent, isRefusal } from "./link";
import { type Origin, confirmOwner } from "./origin";
import { type Pool, TooLarge } from "./pool";
import { type Entry, type Watch, deliver, field } from "./replies";
import type { CancelResult, Event, Result } from "./types";
import { decodeEvent } from "./wire";

const FIRST_CHECK_MS = 1000;
const LAST_CHECK_MS = 4000;
const RETRY_MS = 100;
/** A check fetches the job's payload, so a large job is checked on less often. */
const CHECK_BYTES_PER_MS = 2000;
const MOST_LOSSES = 5;
const LAST_SEQUENCE = "18446744073709551615";

function isOverloaded(result: Result): boolean {
  return result.error?.code === "overloaded";
}

/** What a job's sender and a mere follower share. */
abstract class Exchange implements Watch {
  cursor = "0-0";
  protected readonly pool: Pool;
  protected onEvent: (event: Event) => void = () => undefined;
  protected result?: Result;
  protected sawOtherOwner = false;
  /** Whether events that name no tenant, as an older pool's, are known to be this tenant's. */
  protected isOwner = false;
  /** Events that wait for that to be known. */
  readonly #held: Event[] = [];
  #failure?: SandpoolError;
  #troubledSince?: number;
  #wake?: () => void;

  constructor(
    protected readonly origin: Origin,
    readonly stream: string,
    readonly id: string,
  ) {
    this.pool = origin.pool;
  }

  receive(bytes: Buffer, entry: string): void {
    let event;
    try {
      event = decodeEvent(bytes);
    } catch (error) {
      const message = `an event of job ${this.id} is unreadable: ${(error as Error).message}`;
      return this.fail(new SandpoolError("bad_event", message));
    }
    const { tenant, user } = this.origin;
    if ((event.tenant ?? tenant) === tenant && (event.user ?? user) === user) this.take(event, entry);
    else this.sawOtherOwner = true;
  }

  /** True if the job will change nothing. */
  async withdraw(): Promise<boolean> {
    return (await this.origin.call<CancelResult>("cancel", { target: this.id })).cancelled;
  }

  protected fail(failure: SandpoolError): void {
    this.#failure = failure;
    this.#wake?.();
  }

  protected take(event: Event, entry: string): void {
    if (this.result) return;
    if (event.type === "result") {
      this.result = event;
      this.pool.remember(this.stream, entry);
    } else {
      this.#troubledSince = undefined;
      if (!this.#held.length && (event.type !== "output" || this.#isVouchedFor(event))) {
        return this.onEvent(event);
      }
      this.#held.push(event);
    }
    this.#wake?.();
  }

  /** Waits for a result. Gives none if `check`, which runs now and then, finds the job gone. */
  protected async wait(check: () => Promise<boolean>, extraMs = 0): Promise<Result | undefined> {
    this.pool.replies.add(this);
    try {
      for (let pause = FIRST_CHECK_MS; ; pause = Math.min(2 * pause, LAST_CHECK_MS)) {
        if (!this.result && !this.#held.length) {
          await this.#pause(Math.min(pause, this.pool.patienceMs / 2) + extraMs);
        }
        if (this.#failure) throw this.#failure;
        const isOver = this.result ?? !(await this.persist(check));
        const { result } = this;
        await this.#vouch(result);
        if (isOver) return result;
      }
    } finally {
      this.pool.replies.remove(this);
    }
  }

  /** Repeats a step for as long as Redis fails and patience lasts. */
  protected async persist<T>(step: () => Promise<T>): Promise<T> {
    for (;;) {
      if (this.pool.closed) throw this.noResult("closed", "the client is closed");
      if (this.#failure) throw this.#failure;
      try {
        return await step();
      } catch (error) {
        if (error instanceof SandpoolError) throw error;
        if (error instanceof TooLarge) throw this.noResult("too_large", error.message);
        const isRefused = isPermanent(error as Error);
        if (isRefused || !this.isPatient()) {
          const detail = `${this.pool.label}: ${String(error)}`;
          throw this.noResult(isRefused ? "refused" : "unreachable", detail, error);
        }
      }
      await sleep(RETRY_MS);
    }
  }

  protected noResult(reason: Reason, detail: string, cause?: unknown): Unavailable {
    return new Unavailable(this.id, detail, cause, reason);
  }

  /** Notes trouble, and says whether patience will still last in `aheadMs`. */
  protected isPatient(aheadMs = 0): boolean {
    this.#troubledSince ??= performance.now();
    return performance.now() + aheadMs - this.#troubledSince < this.pool.patienceMs;
  }

  /** Patience is not spent on a job that waits or runs in a pool with a scheduler and a node. */
  protected async confirmService(): Promise<void> {
    const absent = await this.pool.absentee();
    if (!absent) {
      this.#troubledSince = undefined;
    } else if (!this.result && !this.isPatient()) {
      throw this.noResult(`no_${absent}`, `no ${absent} serves ${this.pool.label}`);
    }
  }

  protected async catchUp(): Promise<void> {
    for await (const page of this.pool.pages(this.stream, this.cursor)) {
      deliver(page, [this]);
      if (this.result) return;
    }
  }

  #isVouchedFor(event: { tenant?: string }): boolean {
    return this.isOwner || event.tenant !== undefined;
  }

  async #vouch(result?: Result): Promise<void> {
    const isInDoubt = result && !isOverloaded(result) && !this.#isVouchedFor(result);
    if (!isInDoubt && !this.#held.length) return;
    await confirmOwner(this.origin, this.id, !result);
    this.isOwner = true;
    for (const event of this.#held.splice(0)) this.onEvent(event);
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
  readonly #isFresh: boolean;
  #entry = "";
  /** The sendings that may have been served, or may yet be. */
  #unrefused = 0;
  #isWithdrawn = false;

  /** `isFresh` says that the id was never used before. */
  constructor(origin: Origin, stream: string, id: string, job: Buffer, isFresh: boolean) {
    super(origin, stream, id);
    this.#job = job;
    this.#isFresh = this.isOwner = isFresh;
  }

  async send(): Promise<void> {
    const add = () => this.pool.add(this.#job, (reply) => this.#count(reply));
    let tries = 0;
    // At first both commands go out together, which saves a round trip.
    const [end, entry] = await this.persist<[string | undefined, string]>(async () =>
      tries++
        ? [await this.pool.carefulEnd(this.stream), await add()]
        : Promise.all([this.pool.end(this.stream), add()]),
    );
    this.#entry = entry;
    this.cursor = end ?? `${parseInt(entry) - 1}-${LAST_SEQUENCE}`;
    this.result = undefined;
  }

  /** To be called after `send`. */
  async follow(onEvent = this.onEvent): Promise<Result> {
    this.onEvent = onEvent;
    for (let losses = 0; ;) {
      const result = await this.wait(() => this.#check(), this.#job.length / CHECK_BYTES_PER_MS);
      if (result) {
        if (!isOverloaded(result) || !(await this.#backOff(result))) return result;
        if (this.#isWithdrawn && this.#neverGotIn()) return this.#withdrawn();
      } else if (++losses > MOST_LOSSES) {
        throw this.noResult("lost", `the job or its result was lost ${losses} times`);
      }
      await this.send();
      // Only the pool knows whether an earlier sending was served, and the result will say.
      if (this.#isWithdrawn) await super.withdraw().catch(() => undefined);
    }
  }

  /** Stops following the job, which goes on in the pool but is not resent. */
  abandon(): void {
    this.fail(this.noResult("closed", "nobody waits for it any more"));
  }

  override async withdraw(): Promise<boolean> {
    this.#isWithdrawn = true;
    return this.#neverGotIn() || (await super.withdraw()) || this.#neverGotIn();
  }

  /** Whether every job that ever had this id was turned away. */
  #neverGotIn(): boolean {
    return this.#isFresh && this.#unrefused === 0;
  }

  #count(reply: Promise<unknown>): void {
    this.#unrefused++;
    reply.catch((error: Error) => (this.#unrefused -= Number(isRefusal(error))));
  }

  async #check(): Promise<boolean> {
    const queued = await this.pool.isQueued(this.#entry);
    await this.catchUp();
    if (!queued || this.result) return false;
    await this.confirmService();
    return true;
  }

  async #backOff({ retry_after_ms: least = RETRY_MS }: Result): Promise<boolean> {
    this.#unrefused = Math.max(0, this.#unrefused - 1);
    if (this.#isWithdrawn && this.#neverGotIn()) return true;
    if (!this.isPatient(least)) {
      if (this.#unrefused === 0) return false;
      const detail = "an earlier sending got no answer, and the pool is overloaded";
      throw this.noResult("overloaded", detail);
    }
    // The jitter keeps jobs that were turned away together from coming back together.
    await sleep(least * (1 + Math.random() / 4));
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
  #wasSeen = false;
  #replaying = false;

  /** In the backlog, a sending that was rejected or broke down gives way to one after it. */
  protected override take(event: Event, entry: string): void {
    if (this.#replaying && this.result && errorOf(this.result)) {
      this.result = this.#anchor = undefined;
    }
    this.#wasSeen = true;
    this.#anchor ??= entry;
    super.take(event, entry);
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

  #replay({ own, end }: { own: Entry[]; end: string }): void {
    this.#replaying = true;
    deliver(own, [this]);
    this.#replaying = false;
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
    if (this.sawOtherOwner && !this.#wasSeen) {
      throw new Rejected("forbidden", `job ${this.id} belongs to another tenant or user`);
    }
    if (this.isPatient()) return true;
    const detail =
      "it was never sent to this conversation, or its events have expired or been lost";
    throw (this.#overloaded && errorOf(this.#overloaded)) ?? this.noResult("unknown_job", detail);
  }
}
