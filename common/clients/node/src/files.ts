/** The local side of uploads and downloads. */
import { randomUUID } from "node:crypto";
import type { BigIntStats } from "node:fs";
import { open, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { Rejected } from "./errors";

/** Local paths, each stored under its last part, or workspace paths with their contents. */
export type Uploads = string | string[] | Record<string, Uint8Array | string>;

/** One file of an upload. */
export interface Source {
  path: string;
  /** As far as it is known beforehand, which for a pipe is 0. */
  size: number;
  canRepeat: boolean;
  /** Each chunk is valid until the next is asked for. */
  chunks(scratch: Buffer): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** Throws for a local file that is absent, before any is read. */
export async function examine(files: Uploads): Promise<Source[]> {
  if (typeof files === "string") return examine([files]);
  if (!Array.isArray(files)) return Object.entries(files).map((each) => inMemory(...each));
  const sources: Source[] = [];
  for (const local of files) {
    const status = await stat(local);
    sources.push({
      path: basename(local),
      size: status.isFile() ? status.size : 0,
      canRepeat: status.isFile(),
      chunks: (scratch) => read(local, scratch),
    });
  }
  return sources;
}

function inMemory(path: string, data: Uint8Array | string): Source {
  if (typeof data !== "string" && !ArrayBuffer.isView(data)) {
    throw new Rejected("invalid_job", `the data of ${path} must be a string or a Uint8Array`);
  }
  const bytes =
    typeof data === "string"
      ? Buffer.from(data)
      : Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  return {
    path,
    size: bytes.length,
    canRepeat: true,
    *chunks({ length }) {
      for (let at = 0; at < bytes.length; at += length) yield bytes.subarray(at, at + length);
    },
  };
}

/** Unlike the time of modification, the time of a change cannot be set back. */
function version(status: BigIntStats): string {
  return status.isFile() ? `${status.size} ${status.ctimeNs}` : "";
}

async function* read(local: string, scratch: Buffer): AsyncGenerator<Uint8Array> {
  const file = await open(local);
  try {
    const opened = version(await file.stat({ bigint: true }));
    for (;;) {
      const { bytesRead } = await file.read(scratch, 0, scratch.length, null);
      if (version(await file.stat({ bigint: true })) !== opened) {
        throw new Rejected("file_changed", `${local} changed while it was read; nothing was stored`);
      }
      if (bytesRead === 0) return;
      yield scratch.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/** A file that is already at `path` is replaced only once all pieces have come. */
export async function save(path: string, pieces: AsyncIterable<Buffer>): Promise<void> {
  const partial = join(dirname(path), `.${randomUUID()}.part`);
  try {
    await writeFile(partial, pieces, { flag: "wx" });
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
