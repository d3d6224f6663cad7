/** Jobs and events as msgpack. */
import { decode, encode } from "@msgpack/msgpack";
import { Rejected } from "./errors";
import type { Event, Fields } from "./types";

const NAME = /^(?!\.)[A-Za-z0-9_.:-]{1,128}$/;

/** The pool cannot answer a job whose id or reply stream is malformed, so the client must. */
export function checkName(what: string, name: unknown): string {
  if (typeof name === "string" && NAME.test(name)) return name;
  const rule = "1 to 128 characters from A-Z a-z 0-9 _ . : -, the first of which is no dot";
  throw new Rejected("invalid_job", `${what} must be ${rule}, not ${JSON.stringify(name)}`);
}

export function isMap(value: unknown): value is Fields {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** Gives options, also those in `limits`, their names on the wire, and drops the unset ones. */
export function wireNames(options: object): Fields {
  const given = Object.entries(options as Fields).filter(([, value]) => (value ?? null) !== null);
  return Object.fromEntries(
    given.map(([name, value]) => [
      name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
      name === "limits" && isMap(value) ? wireNames(value) : value,
    ]),
  );
}

export function encodeJob(job: Fields): Buffer {
  try {
    const bytes = encode(job, { ignoreUndefined: true });
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  } catch (error) {
    throw new Rejected("invalid_job", `the job cannot be encoded: ${(error as Error).message}`);
  }
}

/** A `bin` in the event is a Buffer that shares the memory of `bytes`. */
export function decodeEvent(bytes: Buffer): Event {
  const event = decode(bytes);
  if (!isMap(event)) throw new TypeError("the event is not a map");
  return event as Event;
}
