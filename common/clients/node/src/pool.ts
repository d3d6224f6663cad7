/** One pool's Redis: its keys, and the three connections that all of a client's jobs share. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Address } from "./address";
import { Link, type LinkOptions, isHangUp } from "./link";
import { type Entry, PAGE, Replies } from "./replies";

const REMEMBERED_STREAMS = 1024;
const RENEWAL_SPACING_MS = 1000;
const MOST_HANG_UPS = 3;
/** How long tidying up may hold up a call that has failed, or the closing of the client. */
const TIDYING_MS = 2000;
/** The pool stops charging for a reply if it finds its stream empty, so each rests between uses. */
const RESTING_STREAMS = 8;
/** No setting of Redis can forbid a command of this size. */
const ALWAYS_CARRIED_BYTES = 1_000_000;

export interface PoolOptions extends LinkOptions {
  prefix: string;
  patienceMs: number;
}

/** Redis hangs up on one command each time, and answers others. */
export class TooLarge extends Error {}

/** For a `catch` that has another way to go on. */
function ifTooLarge<T>(substitute: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof TooLarge) return substitute;
    throw error;
  };
}

/** Waits for a moment at most, and ignores a failure. */
export async function tidy(work: Promise<unknown>): Promise<void> {
  await Promise.race([work.catch(() => undefined), sleep(TIDYING_MS, null, { ref: false })]);
}

export class Pool {
  readonly label: string;
  readonly patienceMs: number;
  readonly replies: Replies;
  /** Called when a connection is lost or the client is closed. */
  readonly listeners = new Set<() => void>();
  /** Jobs that are sent when the client is closed. */
  readonly partingJobs = new Set<Buffer>();
  closed = false;
  readonly #prefix: string;
  readonly #commands: Link;
  readonly #readers: Link[];
  /** Open only while `#carry` tries a command alone. */
  readonly #trials: Link;
  #lastTrial: Promise<unknown> = Promise.resolve();
  #nextRenewal = 0;
  readonly #spareStreams: string[] = [];
  /** The last entry read from recent streams, so that finding the end does not fetch it again. */
  readonly #seen = new Map<string, string>();

  constructor(address: Address, options: PoolOptions) {
    const link = () => new Link(address, options, () => this.#disturb());
    this.label = address.label;
    this.patienceMs = options.patienceMs;
    this.#prefix = options.prefix;
    this.#commands = link();
    this.#readers = [link(), link()];
    this.#trials = new Link(address, options, () => undefined);
    this.replies = new Replies(this.#commands, this.#readers);
  }

  replyStream(name: string): string {
    return `${this.#prefix}:reply:${name}`;
  }

  /** A cursor that is past all of a stream's events. It is asked for at once, and once. */
  async end(stream: string): Promise<string> {
    const seen = this.#seen.get(stream) ?? "0-0";
    const words = [stream, "+", `(${seen}`, "COUNT", 1];
    const [last] = await this.#commands.call<Entry[]>("xrevrange", ...words);
    return last?.[0].toString() ?? seen;
  }

  /** The same with care. There is none if Redis will not carry the last event. */
  carefulEnd(stream: string): Promise<string | undefined> {
    return this.#fetch("xrevrange", stream, "+", "-", "COUNT", 1).then(
      ([last]) => last?.[0].toString() ?? "0-0",
      ifTooLarge(undefined),
    );
  }

  /** Adds a job, and gives its entry. Each try at it is handed to `onSending`. */
  async add(job: Buffer, onSending: (reply: Promise<unknown>) => void): Promise<string> {
    const step = (link: Link) => {
      const reply = link.call<Buffer>("xadd", `${this.#prefix}:jobs`, "*", "job", job);
      onSending(reply);
      return reply;
    };
    if (job.length <= ALWAYS_CARRIED_BYTES) return String(await step(this.#commands));
    const advice = "raise its proto-max-bulk-len and client-query-buffer-limit";
    return String(await this.#carry(step, `this job of ${job.length} bytes; ${advice}`));
  }

  /** Tries once, and awaits no result. What such a job would remove, the pool does in time. */
  async sendPartingJob(job: Buffer): Promise<void> {
    if (this.partingJobs.has(job)) await tidy(this.add(job, () => undefined));
    this.partingJobs.delete(job);
  }

  /** Lends the name of a reply stream, and empties that afterwards if Redis allows. */
  async withPrivateStream<T>(use: (name: string) => Promise<T>): Promise<T> {
    const spare = this.#spareStreams;
    const name = (spare.length > RESTING_STREAMS ? spare.shift() : undefined) ?? randomUUID();
    const outcome = await use(name);
    await tidy(this.#commands.call("xtrim", this.replyStream(name), "MAXLEN", 0));
    spare.push(name);
    return outcome;
  }

  remember(stream: string, entry: string): void {
    if (this.#seen.size >= REMEMBERED_STREAMS) this.#seen.clear();
    this.#seen.set(stream, entry);
  }

  /** A job leaves the queue in the same step that publishes its result. */
  isQueued(entry: string): Promise<boolean> {
    return this.holds(`${this.#prefix}:jobs`, entry);
  }

  holds(stream: string, entry: string): Promise<boolean> {
    return this.#fetch("xrange", stream, entry, entry).then(
      (entries) => entries.length > 0,
      ifTooLarge(true),
    );
  }

  /** The part without which no job is served, if one is absent. */
  async absentee(): Promise<"scheduler" | "node" | undefined> {
    const exists = (key: string) => this.#commands.call<number>("exists", `${this.#prefix}:${key}`);
    if (await exists("scheduler")) return (await exists("leases")) ? undefined : "node";
    this.#renew();
    return "scheduler";
  }

  /** All that `stream` holds after `cursor`, a page at a time. */
  async *pages(stream: string, cursor: string): AsyncGenerator<Entry[]> {
    for (let count = PAGE; ;) {
      const reading = this.#fetch("xrange", stream, `(${cursor}`, "+", "COUNT", count);
      const page = await (count > 1 ? reading.catch(ifTooLarge(undefined)) : reading);
      if (!page) {
        count = 1;
        continue;
      }
      yield page;
      const last = page[count - 1];
      if (!last) return;
      cursor = last[0].toString();
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    if (this.partingJobs.size) {
      await Promise.all([...this.partingJobs].map((job) => this.sendPartingJob(job)));
    }
    const links = [this.#commands, this.#trials, ...this.#readers];
    const closing = Promise.all(links.map((link) => link.close()));
    for (const listener of this.listeners) listener();
    await closing;
  }

  #fetch(name: string, stream: string, ...words: (string | number)[]): Promise<Entry[]> {
    const what = `an event in ${stream}; raise its client-output-buffer-limit`;
    return this.#carry((link) => link.call<Entry[]>(name, stream, ...words), what);
  }

  /**
   * Does a step that may move more than Redis allows, which it shows only by hanging up. That
   * fails every command on the connection, so the step is then tried alone on another.
   */
  async #carry<T>(step: (link: Link) => Promise<T>, what: string): Promise<T> {
    try {
      return await step(this.#commands);
    } catch (error) {
      if (!isHangUp(error as Error)) throw error;
    }
    await this.#commands.call("ping");
    const trial = this.#lastTrial.then(() => this.#tryAlone(step, what));
    this.#lastTrial = trial.catch(() => undefined);
    return trial;
  }

  async #tryAlone<T>(step: (link: Link) => Promise<T>, what: string): Promise<T> {
    try {
      for (let hangUps = 0; ; hangUps++) {
        await this.#trials.call("ping");
        if (hangUps === MOST_HANG_UPS) throw new TooLarge(`Redis hangs up on ${what}`);
        try {
          return await step(this.#trials);
        } catch (error) {
          if (!isHangUp(error as Error)) throw error;
          this.#trials.renew();
        }
      }
    } finally {
      this.#trials.renew();
    }
  }

  /** What makes one connection fail, such as a demotion, has likely befallen all. */
  #renew(): void {
    // Another server may take over, with a clock that is behind the ids remembered.
    this.#seen.clear();
    if (this.closed || performance.now() < this.#nextRenewal) return;
    this.#nextRenewal = performance.now() + RENEWAL_SPACING_MS;
    for (const link of [this.#commands, ...this.#readers]) link.renew();
  }

  #disturb(): void {
    this.#renew();
    for (const listener of this.listeners) listener();
  }
}
