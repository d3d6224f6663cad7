/** One pool's Redis: its keys, and the three connections that all of a client's jobs share. */
import type { Address } from "./address";
import { Link, type LinkOptions } from "./link";
import { type Entry, PAGE, Replies } from "./replies";

const REMEMBERED_STREAMS = 1024;

export interface PoolOptions extends LinkOptions {
  prefix: string;
  patienceMs: number;
}

export class Pool {
  readonly label: string;
  readonly patienceMs: number;
  readonly replies: Replies;
  /** Called when a connection is lost or the client is closed. */
  readonly listeners = new Set<() => void>();
  closed = false;
  readonly #prefix: string;
  readonly #commands: Link;
  readonly #readers: Link[];
  /** The last entry read from recent streams, so that finding the end does not fetch it again. */
  readonly #seen = new Map<string, string>();

  constructor(address: Address, options: PoolOptions) {
    const link = () => new Link(address, options, () => this.#disturb());
    this.label = address.label;
    this.patienceMs = options.patienceMs;
    this.#prefix = options.prefix;
    this.#commands = link();
    this.#readers = [link(), link()];
    this.replies = new Replies(this.#commands, this.#readers);
  }

  replyStream(name: string): string {
    return `${this.#prefix}:reply:${name}`;
  }

  /** Adds a job. Gives its entry, and a cursor that is past all earlier events in `stream`. */
  async add(job: Buffer, stream: string): Promise<{ entry: string; cursor: string }> {
    const seen = this.#seen.get(stream) ?? "0-0";
    const [[last], entry] = await Promise.all([
      this.#commands.call<Entry[]>("xrevrange", stream, "+", `(${seen}`, "COUNT", 1),
      this.#commands.call<Buffer>("xadd", `${this.#prefix}:jobs`, "*", "job", job),
    ]);
    return { entry: entry.toString(), cursor: last?.[0].toString() ?? seen };
  }

  remember(stream: string, entry: string): void {
    if (this.#seen.size >= REMEMBERED_STREAMS) this.#seen.clear();
    this.#seen.set(stream, entry);
  }

  /** A job leaves the queue in the same step that publishes its result. */
  isQueued(entry: string): Promise<boolean> {
    return this.holds(`${this.#prefix}:jobs`, entry);
  }

  async holds(stream: string, entry: string): Promise<boolean> {
    return (await this.#commands.call<Entry[]>("xrange", stream, entry, entry)).length > 0;
  }

  async hasScheduler(): Promise<boolean> {
    return (await this.#commands.call<number>("exists", `${this.#prefix}:scheduler`)) > 0;
  }

  /** All that `stream` holds after `cursor`, a page at a time. */
  async *pages(stream: string, cursor: string): AsyncGenerator<Entry[]> {
    for (;;) {
      const page = await this.#commands.call<Entry[]>(
        "xrange",
        stream,
        `(${cursor}`,
        "+",
        "COUNT",
        PAGE,
      );
      yield page;
      const last = page[PAGE - 1];
      if (!last) return;
      cursor = last[0].toString();
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    this.#disturb();
    await Promise.all([this.#commands, ...this.#readers].map((link) => link.close()));
  }

  #disturb(): void {
    // Another server may take over, with a clock that is behind the ids remembered.
    this.#seen.clear();
    for (const listener of this.listeners) listener();
  }
}
