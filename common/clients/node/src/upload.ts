/** An upload of any size, as schemas/large-files.md describes it. */
import { createHash, randomUUID } from "node:crypto";
import { Rejected, SandpoolError, Unavailable } from "./errors";
import type { Source } from "./files";
import type { Step, Steps } from "./steps";
import type { ChangeResult, Fields, Result } from "./types";

const PART_BYTES = 4 << 20;
const LEAST_PART_BYTES = 128 << 10;
const READ_BYTES = 1 << 20;
const LEAST_READ_BYTES = 64 << 10;
const WINDOW = 2;
const MOST_STARTS = 256;
const MOST_PASSES = 3;
const LOSSES = ["upload_incomplete", "upload_mismatch"];

/** Reads the files again if the pool loses what it has staged. */
export async function upload(steps: Steps, sources: Source[]): Promise<ChangeResult> {
  const canRepeat = sources.every((source) => source.canRepeat);
  for (let passes = 1; ; passes++) {
    try {
      return await new Pass(steps, sources).run();
    } catch (error) {
      const isLost = error instanceof Rejected && LOSSES.includes(error.code);
      if (!isLost || !canRepeat || passes === MOST_PASSES) throw error;
    }
  }
}

/** Whether it was the job that was too large, and not a file. */
function isJobTooLarge(error: unknown): boolean {
  if (error instanceof Unavailable) return error.message.includes("Redis hangs up on this job");
  return (
    error instanceof Rejected && error.code === "too_large" && error.message.startsWith("the job is ")
  );
}

/** The files' bytes one after another. It holds those from `dropped` to `end`. */
class Bytes {
  dropped = 0;
  end = 0;
  /** Of the files that are not empty. */
  readonly starts: number[] = [];
  /** Those that are read to their end. */
  readonly files: { path: string; size: number; sha256: string }[] = [];
  #held = Buffer.alloc(0);
  readonly #reading: AsyncGenerator<void>;

  constructor(sources: Source[]) {
    this.#reading = this.#read(sources);
  }

  async readTo(offset: number): Promise<void> {
    while (this.end < offset) if ((await this.#reading.next()).done) return;
  }

  /** Valid until more is read or dropped. */
  between(start: number, end: number): Buffer {
    return this.#held.subarray(start - this.dropped, end - this.dropped);
  }

  dropTo(offset: number): void {
    this.#held.copyWithin(0, offset - this.dropped, this.end - this.dropped);
    this.dropped = offset;
  }

  /** It does not wait, since a read from a pipe may never end. */
  close(): void {
    this.#reading.return(undefined).catch(() => undefined);
  }

  async *#read(sources: Source[]): AsyncGenerator<void> {
    const isSmall = sources.every(({ size }) => size <= LEAST_READ_BYTES);
    const scratch = Buffer.allocUnsafe(isSmall ? LEAST_READ_BYTES : READ_BYTES);
    for (const source of sources) {
      const [start, hash] = [this.end, createHash("sha256")];
      for await (const chunk of source.chunks(scratch)) {
        if (this.end === start) this.starts.push(start);
        this.#append(chunk);
        hash.update(chunk);
        yield;
      }
      this.files.push({ path: source.path, size: this.end - start, sha256: hash.digest("hex") });
    }
  }

  #append(chunk: Uint8Array): void {
    const used = this.end - this.dropped;
    if (used + chunk.length > this.#held.length) {
      const larger = Buffer.allocUnsafe(2 * used + chunk.length);
      this.#held.copy(larger, 0, 0, used);
      this.#held = larger;
    }
    this.#held.set(chunk, used);
    this.end += chunk.length;
  }
}

/** One pass over the files, staged under a name of its own. */
class Pass {
  readonly #steps: Steps;
  readonly #sources: Source[];
  readonly #bytes: Bytes;
  readonly #name = randomUUID();
  /** The parts that await their results, and where each ends. */
  readonly #waiting: { step: Step<Result>; end: number }[] = [];
  #partBytes = PART_BYTES;

  constructor(steps: Steps, sources: Source[]) {
    this.#steps = steps;
    this.#sources = sources;
    this.#bytes = new Bytes(sources);
  }

  async run(): Promise<ChangeResult> {
    try {
      await this.#steps.unlessAborted(this.#bytes.readTo(PART_BYTES + 1));
      if (this.#bytes.end <= PART_BYTES) {
        try {
          return await this.#steps.call("upload", { files: this.#filesWithData() });
        } catch (error) {
          if (!isJobTooLarge(error)) throw error;
        }
      }
      return await this.#inParts();
    } finally {
      this.#bytes.close();
    }
  }

  #filesWithData(): Fields[] {
    let end = 0;
    return this.#bytes.files.map(({ path, size }) => ({
      path,
      data: this.#bytes.between(end, (end += size)),
    }));
  }

  async #inParts(): Promise<ChangeResult> {
    const expect = this.#sources.map(({ path, size }) => ({ path, size }));
    await this.#finish(await this.#send(0, 0, { expect }));
    return this.#steps.undoneBy("upload_drop", { upload: this.#name }, async () => {
      await this.#stage();
      return this.#steps.call("upload", { upload: this.#name, files: this.#bytes.files });
    });
  }

  /** After a gap, or a part that was too large, it goes back to the last byte that is confirmed. */
  async #stage(): Promise<void> {
    for (let gap = -1; ; ) {
      try {
        return await this.#sendTheRest();
      } catch (error) {
        const isGap = error instanceof SandpoolError && error.code === "upload_incomplete";
        // A part can overtake one that had to be resent, but not a second time.
        if (isGap && gap !== this.#bytes.dropped) gap = this.#bytes.dropped;
        else if (isJobTooLarge(error) && this.#partBytes > LEAST_PART_BYTES) this.#partBytes /= 2;
        else throw error;
      } finally {
        for (const { step } of this.#waiting.splice(0)) step.abandon();
      }
    }
  }

  async #sendTheRest(): Promise<void> {
    const bytes = this.#bytes;
    for (let sent = bytes.dropped; ; ) {
      await this.#steps.unlessAborted(bytes.readTo(sent + this.#partBytes));
      await this.#confirmAllBut(sent === bytes.end ? 0 : WINDOW - 1);
      if (sent === bytes.end) return;
      const most = Math.min(sent + this.#partBytes, bytes.end);
      const starts = bytes.starts.filter((start) => start >= sent && start < most);
      const end = starts.splice(MOST_STARTS)[0] ?? most;
      this.#waiting.push({ step: await this.#send(sent, end, { starts }), end });
      sent = end;
    }
  }

  async #confirmAllBut(count: number): Promise<void> {
    for (let oldest; (oldest = this.#waiting[0]) && this.#waiting.length > count; ) {
      this.#waiting.shift();
      await this.#finish(oldest.step);
      this.#bytes.dropTo(oldest.end);
    }
  }

  #send(start: number, end: number, fields: Fields): Promise<Step<Result>> {
    const part = { upload: this.#name, offset: start, data: this.#bytes.between(start, end) };
    return this.#steps.send("upload_part", this.#name, { ...part, ...fields });
  }

  async #finish(step: Step<Result>): Promise<void> {
    await this.#steps.unlessAborted(step.result).finally(() => step.abandon());
  }
}
