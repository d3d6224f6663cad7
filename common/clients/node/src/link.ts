/** A logged-in connection to the master, which opens on demand and again after it is lost. */
import type { ConnectionOptions } from "node:tls";
import type { Address, Endpoint } from "./address";
import { Connection, type Word } from "./connection";

export interface LinkOptions {
  /** How long Redis may be silent while it owes a reply. */
  silenceMs: number;
  tls?: ConnectionOptions;
  sentinelPassword?: string;
}

const SENTINEL_SILENCE_MS = 2000;
const PASSING_REFUSAL =
  /^(LOADING|READONLY|MASTERDOWN|NOREPLICAS|TRYAGAIN|BUSY|OOM|MISCONF|UNBLOCKED|ERR max number)\b/;
const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY/;

/** Whether trying again is pointless, as after a wrong password. */
export function isPermanent(error: Error): boolean {
  if (error.name === "ReplyError") return !PASSING_REFUSAL.test(error.message);
  return BAD_CERTIFICATE.test((error as NodeJS.ErrnoException).code ?? "");
}

function credentials({ username, password }: Address): string[] {
  if (username) return [username, password];
  return password ? [password] : [];
}

async function askSentinel(sentinel: Endpoint, master: string, login: string[]): Promise<Endpoint> {
  const redis = await new Connection(sentinel, SENTINEL_SILENCE_MS).open();
  try {
    // A sentinel that needs no login refuses one, and answers all the same.
    if (login.length) await redis.send("auth", login).catch(() => undefined);
    const answer = await redis.send("sentinel", ["get-master-addr-by-name", master]);
    if (!Array.isArray(answer)) throw new Error(`the sentinel knows no master named ${master}`);
    return { host: String(answer[0]), port: Number(String(answer[1])) };
  } finally {
    redis.close();
  }
}

async function locate(address: Address, { sentinelPassword }: LinkOptions): Promise<Endpoint> {
  if (!address.master) return address.endpoints[0];
  const login = sentinelPassword ? [sentinelPassword] : credentials(address);
  let failure: unknown;
  for (const sentinel of address.endpoints) {
    try {
      return await askSentinel(sentinel, address.master, login);
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

async function open(address: Address, options: LinkOptions): Promise<Connection> {
  const tls = address.tls ? (options.tls ?? {}) : undefined;
  const redis = await new Connection(await locate(address, options), options.silenceMs, tls).open();
  try {
    const login = credentials(address);
    if (login.length) await redis.send("auth", login);
    if (address.db) await redis.send("select", [address.db]);
    return redis;
  } catch (error) {
    redis.close();
    throw error;
  }
}

export class Link {
  readonly #open: () => Promise<Connection>;
  readonly #onLoss: () => void;
  #connection?: Promise<Connection>;
  #closed = false;

  constructor(address: Address, options: LinkOptions, onLoss: () => void) {
    this.#open = () => open(address, options);
    this.#onLoss = onLoss;
  }

  /** Commands reach Redis in the order of the calls. Strings in the reply are Buffers. */
  async call<Reply>(name: string, ...words: Word[]): Promise<Reply> {
    if (this.#closed) throw new Error("the connection is closed");
    const redis = await (this.#connection ??= this.#connect());
    try {
      return (await redis.send(name, words)) as Reply;
    } catch (error) {
      // The server has become a replica; the next connection looks for the new master.
      if ((error as Error).message.startsWith("READONLY")) redis.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.then(
      (redis) => redis.close(),
      () => undefined,
    );
  }

  async #connect(): Promise<Connection> {
    try {
      const redis = await this.#open();
      redis.onEnd(() => {
        this.#connection = undefined;
        this.#onLoss();
      });
      return redis;
    } catch (error) {
      this.#connection = undefined;
      throw error;
    }
  }
}
