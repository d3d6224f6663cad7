/** One socket to a Redis or a sentinel. It keeps the process alive only while a reply is due. */
import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { Redis } from "ioredis";
import type { Endpoint } from "./address";

export type Word = string | number | Buffer;

/** Silence is expected while an upload is still being sent at this rate. */
const SLOWEST_BYTES_PER_MS = 500;

/** Redis owed a reply and sent nothing. */
export class Silence extends Error {}

export class Connection {
  readonly #redis: Redis;
  readonly #silenceMs: number;
  #pending = 0;
  #retired = false;
  #watchdog?: NodeJS.Timeout;
  #cause?: Error;

  /** ioredis neither reconnects nor repeats a command: only a job knows if it should be resent. */
  constructor(endpoint: Endpoint, silenceMs: number, tls?: ConnectionOptions) {
    const servername = "host" in endpoint && !isIP(endpoint.host) ? endpoint.host : undefined;
    this.#silenceMs = silenceMs;
    this.#redis = new Redis({
      ...endpoint,
      tls: tls && { servername, ...tls },
      lazyConnect: true,
      retryStrategy: null,
      enableOfflineQueue: false,
      enableReadyCheck: false,
      disableClientInfo: true,
      disconnectTimeout: 0,
      connectTimeout: silenceMs,
    });
    this.#redis.on("error", (error: Error) => (this.#cause ??= error));
  }

  async open(): Promise<this> {
    await this.#redis.connect().catch((error: Error) => Promise.reject(this.#cause ?? error));
    return this;
  }

  onEnd(listener: () => void): void {
    this.#redis.once("end", listener);
  }

  async send(name: string, words: Word[]): Promise<unknown> {
    if (this.#pending++ === 0) {
      this.#redis.stream.ref();
      this.#watch(this.#silenceMs);
    }
    try {
      return await this.#redis.callBuffer(name, words);
    } catch (error) {
      // ioredis attaches the command, which would put passwords and uploads in the caller's logs.
      delete (error as { command?: unknown }).command;
      throw this.#cause ?? error;
    } finally {
      if (--this.#pending === 0) {
        this.#redis.stream.unref();
        clearTimeout(this.#watchdog);
        if (this.#retired) this.close();
      }
    }
  }

  /** Closes as soon as no reply is due. */
  retire(): void {
    this.#retired = true;
    if (this.#pending === 0) this.close();
  }

  close(): void {
    this.#redis.stream.destroy();
  }

  /** ioredis's own `socketTimeout` outlives its socket, and would hold up the process's exit. */
  #watch(ms: number, extended = false): void {
    const { stream } = this.#redis;
    const before = stream.bytesRead;
    this.#watchdog = setTimeout(() => {
      const sendingMs = stream.writableLength / SLOWEST_BYTES_PER_MS;
      if (stream.bytesRead !== before) this.#watch(this.#silenceMs);
      else if (sendingMs && !extended) this.#watch(sendingMs, true);
      else stream.destroy(new Silence(`no answer within ${this.#silenceMs} ms`));
    }, ms);
  }
}
