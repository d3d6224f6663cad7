/** The local side of uploads and downloads. */
import { randomUUID } from "node:crypto";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** Local paths, each stored under its last part, or workspace paths with their contents. */
export type Uploads = string | string[] | Record<string, Uint8Array | string>;

export async function gather(
  files: Uploads,
): Promise<{ path: string; data: Uint8Array | string }[]> {
  if (typeof files === "string") return gather([files]);
  if (!Array.isArray(files)) return Object.entries(files).map(([path, data]) => ({ path, data }));
  const gathered = [];
  for (const path of files) gathered.push({ path: basename(path), data: await readFile(path) });
  return gathered;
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
