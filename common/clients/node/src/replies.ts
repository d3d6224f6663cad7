/**
 * Follows any number of reply streams over two connections.
 *
 * A blocked XREAD cannot take on another stream, and a back end may not use CLIENT UNBLOCK. So a
 * newcomer takes whichever connection is free, and while both are blocked it is polled for on the
 * command connection. The next read to return takes over all newcomers.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Link } from "./link";

/** An entry as Redis gives it: its id, and its fields' names and values in turn. */
export type Entry = [Buffer, Buffer[]];

/** One job's place in a reply stream. */
export interface Watch {
  readonly stream: string;
  readonly id: string;
  cursor: string;
  receive(event: Buffer, entry: string): void;
}

const BLOCK_MS = 500;
const POLL_MS = 4;
const RETRY_MS = 100;
export const PAGE = 128;

function isBefore(a: string, b: string): boolean {
  const [aMs = 0, aSequence = 0] = a.split("-").map(Number);
  const [bMs = 0, bSequence = 0] = b.split("-").map(Number);
  return aMs === bMs ? aSequence < bSequence : aMs < bMs;
}

export function field([, fields]: Entry, name: string): Buffer | undefined {
  const index = fields.findIndex((word, at) => at % 2 === 0 && word.toString() === name);
  return index < 0 ? undefined : fields[index + 1];
}

/** Gives each watch those of its job's events that it has not had yet. */
export function deliver(entries: Entry[], watches: Watch[]): void {
  for (const entry of entries) {
    const position = entry[0].toString();
    const id = field(entry, "id")?.toString();
    const event = field(entry, "event");
    for (const watch of watches) {
      if (!isBefore(watch.cursor, position)) continue;
      watch.cursor = position;
      if (event && watch.id === id) watch.receive(event, position);
    }
  }
}

function byStream(watches: Watch[]): Map<string, Watch[]> {
  const groups = new Map<string, Watch[]>();
  for (const watch of watches) {
    const group = groups.get(watch.stream);
    if (group) group.push(watch);
    else groups.set(watch.stream, [watch]);
  }
  return groups;
}

function earliest(watches: Watch[]): string {
  return watches.map((watch) => watch.cursor).reduce((a, b) => (isBefore(a, b) ? a : b));
}

export class Replies {
  readonly #commands: Link;
  readonly #free: Link[];
  readonly #watches = new Set<Watch>();
  /** The watches that no read in flight covers. */
  readonly #uncovered = new Set<Watch>();
  #polling = false;

  constructor(commands: Link, readers: Link[]) {
    this.#commands = commands;
    this.#free = [...readers];
  }

  add(watch: Watch): void {
    this.#watches.add(watch);
    this.#uncovered.add(watch);
    setImmediate(() => this.#cover());
  }

  remove(watch: Watch): void {
    this.#watches.delete(watch);
    this.#uncovered.delete(watch);
  }

  #cover(): void {
    if (this.#uncovered.size === 0) return;
    const reader = this.#free.pop();
    if (reader) void this.#block(reader);
    else if (!this.#polling) void this.#poll();
  }

  async #block(reader: Link): Promise<void> {
    const watches = [...this.#uncovered];
    this.#uncovered.clear();
    await this.#read(reader, watches, ["BLOCK", BLOCK_MS]);
    for (const watch of watches) if (this.#watches.has(watch)) this.#uncovered.add(watch);
    this.#free.push(reader);
    this.#cover();
  }

  async #poll(): Promise<void> {
    this.#polling = true;
    await this.#read(this.#commands, [...this.#uncovered], []);
    await sleep(POLL_MS);
    this.#polling = false;
    this.#cover();
  }

  /** A failure only delays the next read: each job checks on Redis itself, and reports the cause. */
  async #read(link: Link, watches: Watch[], options: (string | number)[]): Promise<void> {
    const groups = byStream(watches);
    const streams = ["STREAMS", ...groups.keys(), ...[...groups.values()].map(earliest)];
    const reply = await link
      .call<[Buffer, Entry[]][] | null>("xread", "COUNT", PAGE, ...options, ...streams)
      .catch(() => sleep(RETRY_MS, null));
    for (const [stream, entries] of reply ?? []) {
      const group = groups.get(stream.toString()) ?? [];
      deliver(
        entries,
        group.filter((watch) => this.#watches.has(watch)),
      );
    }
  }
}
