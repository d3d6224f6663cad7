/** A logged-in connection to the master, which opens on demand and again after it is lost. */
import type { ConnectionOptions } from "node:tls";
import type { Address, Endpoint } from "./address";
import { Connection, Silence, type Word } from "./connection";

export interface LinkOptions {
  /** How long Redis may be silent while it owes a reply. */
  silenceMs: number;
  tls?: ConnectionOptions;
  sentinelPassword?: string;
}

const SENTINEL_SILENCE_MS = 2000;
const PASSING_REFUSAL =
  /^(LOADING|READONLY|MASTERDOWN|CLUSTERDOWN|NOREPLICAS|TRYAGAIN|BUSY|OOM|MISCONF|UNBLOCKED|ERR max number)\b/;
const DEMOTED = /^(READONLY|MASTERDOWN|UNBLOCKED)\b/;
const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY|UNKNOWN_CA/;

/** Whether Redis answered with an error, and so did not carry the command out. */
export function isRefusal(error: Error): boolean {
  return error.name === "ReplyError";
}

/** Whether the failure may be Redis's way of saying that a command or its reply is too large. */
export function isHangUp(error: Error): boolean {
  if (isRefusal(error)) return error.message.startsWith("ERR Protocol error");
  return !(error instanceof Silence);
}

/** Whether trying again is pointless, as after a wrong password. */
export function isPermanent(error: Error): boolean {
  if (isRefusal(error)) return !PASSING_REFUSAL.test(error.message) && !isHangUp(error);
  return BAD_CERTIFICATE.test((error as NodeJS.ErrnoException).code ?? "");
}

function credentials({ username, password }: Address): string[] {
  if (username) return [username, password];
  return password ? [password] : [];
}

async function askSentinel(
  sentinel: Endpoint,
  master: string,
  login: string[],
  tls?: ConnectionOptions,
): Promise<Endpoint> {
  const redis = await new Connection(sentinel, SENTINEL_SILENCE_MS, tls).open();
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

async function locate(address: Address, { sentinelPassword, tls }: LinkOptions): Promise<Endpoint> {
  if (!address.master) return address.endpoints[0];
  const login = sentinelPassword ? [sentinelPassword] : credentials(address);
  let failure: unknown;
  for (const sentinel of address.endpoints) {
    try {
      return await askSentinel(sentinel, address.master, login, tls);
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

async function open(address: Address, options: LinkOptions): Promise<Connection> {
  const tls = address.tls ? (options.tls ?? {}) : undefined;
  const master = await locate(address, { ...options, tls });
  const redis = await new Connection(master, options.silenceMs, tls).open();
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

  /** `onLoss` is called when the connection breaks, or Redis says that it cannot serve it. */
  constructor(address: Address, options: LinkOptions, onLoss: () => void) {
    this.#open = () => open(address, options);
    this.#onLoss = onLoss;
  }

  /** Commands reach Redis in the order of the calls. Strings in the reply are Buffers. */
  async call<Reply>(name: string, ...words: Word[]): Promise<Reply> {
    if (this.#closed) throw new Error("the connection is closed");
    const connection = (this.#connection ??= this.#connect());
    const redis = await connection;
    try {
      return (await redis.send(name, words)) as Reply;
    } catch (error) {
      // A server that has become a replica keeps its connections. The next finds the new master.
      if (DEMOTED.test((error as Error).message)) this.#lose(connection);
      throw error;
    }
  }

  /** The next call makes a new connection. Those under way finish on the old one. */
  renew(): void {
    const old = this.#connection;
    this.#connection = undefined;
    old?.then(
      (redis) => redis.retire(),
      () => undefined,
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.then(
      (redis) => redis.close(),
      () => undefined,
    );
  }

  #connect(): Promise<Connection> {
    const connection = this.#open();
    connection.then(
      (redis) => redis.onEnd(() => this.#lose(connection)),
      () => {
        if (this.#connection === connection) this.#connection = undefined;
      },
    );
    return connection;
  }

  #lose(connection: Promise<Connection>): void {
    if (this.#connection !== connection) return;
    this.renew();
    this.#onLoss();
  }
}
