import { createHash, randomUUID } from "node:crypto";
import type { ConnectionOptions } from "node:tls";
import { parseAddress } from "./address";
import { Conversation } from "./conversation";
import { Pool } from "./pool";
import type {
  CallOptions,
  Capabilities,
  ConversationInfo,
  ConversationsFields,
  ConversationsResult,
} from "./types";

export interface ClientOptions {
  tenant?: string;
  /** The pools' setting of that name; `sandpool` by default. */
  prefix?: string;
  /**
   * How long a call bears with an absent Redis, scheduler or node, or a full queue; 60,000 by
   * default. The time that a job waits or runs does not count.
   */
  patienceMs?: number;
  /** A connection that owes a reply and is silent this long is replaced; 15,000 by default. */
  silenceMs?: number;
  /** For URLs that have none. */
  password?: string;
  /** For `rediss://` and `rediss+sentinel://`, such as `{ ca, cert, key }`. */
  tls?: ConnectionOptions;
  /** For sentinels with a password of their own. Otherwise they are offered the master's login. */
  sentinelPassword?: string;
}

export interface ListingOptions extends CallOptions, ConversationsFields {
  tenant?: string;
  /** The most conversations to return; by default all. */
  limit?: number;
}

const PAGE = 1000;

/** Rendezvous hashing: appending a pool moves only the conversations that it wins. */
export function poolIndex(conversation: string, pools: number): number {
  const scores = Array.from({ length: pools }, (_, index) =>
    createHash("sha256").update(`${index}\n${conversation}`).digest("hex"),
  );
  return scores.indexOf(scores.reduce((a, b) => (a > b ? a : b)));
}

/** Make one for the whole process. It connects on first use, at most three times to each pool. */
export class Client {
  readonly #pools: Pool[];
  readonly #tenant?: string;
  /** Names the reply stream for questions about a pool, which belong to no conversation. */
  readonly #name = `client-${randomUUID()}`;

  constructor(urls: string | string[], options: ClientOptions = {}) {
    const { tenant, prefix = "sandpool", patienceMs = 60_000, silenceMs = 15_000 } = options;
    if (!urls?.length) throw new TypeError("a Client needs a Redis URL, or a list of them");
    if (!(patienceMs > 0)) throw new RangeError("patienceMs must be above 0");
    if (!(silenceMs >= 1000)) throw new RangeError("silenceMs must be at least 1000");
    const settings = { ...options, prefix, patienceMs, silenceMs };
    this.#pools = [urls]
      .flat()
      .map((url) => new Pool(parseAddress(url, options.password), settings));
    this.#tenant = tenant;
  }

  /**
   * A conversation needs no creating, and this sends nothing. Each of its jobs names `user`. Each
   * run names `context`, so that Python snippets keep their variables.
   */
  conversation(
    id: string,
    options: { tenant?: string; user?: string; context?: string } = {},
  ): Conversation {
    const pool = this.#pools[poolIndex(id, this.#pools.length)] as Pool;
    const { tenant, user, context } = options;
    return new Conversation(pool, id, tenant ?? this.#tenant, user, context);
  }

  /** The languages, libraries and limits of the first pool. */
  capabilities(options?: CallOptions): Promise<Capabilities> {
    return this.#own(this.#pools[0] as Pool).call("capabilities", options);
  }

  /** The stored conversations of all pools, sorted by name. */
  async conversations(options: ListingOptions = {}): Promise<ConversationInfo[]> {
    const lists = await Promise.all(this.#pools.map((pool) => this.#stored(pool, options)));
    return lists
      .flat()
      .sort((a, b) => (a.conversation < b.conversation ? -1 : 1))
      .slice(0, options.limit);
  }

  /** Calls that still wait throw Unavailable; their jobs go on in the pool. */
  async close(): Promise<void> {
    await Promise.all(this.#pools.map((pool) => pool.close()));
  }

  #own(pool: Pool): Conversation {
    return new Conversation(pool, this.#name, this.#tenant);
  }

  async #stored(pool: Pool, options: ListingOptions): Promise<ConversationInfo[]> {
    const { after, limit = Infinity } = options;
    const found: ConversationInfo[] = [];
    for (;;) {
      const fields = {
        ...options,
        after: found.at(-1)?.conversation ?? after,
        limit: Math.min(limit, PAGE),
      };
      const page = await this.#own(pool).call<ConversationsResult>("conversations", fields);
      found.push(...page.conversations);
      if (!page.more || found.length >= limit) return found;
    }
  }
}
