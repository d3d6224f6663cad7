/** A download of any size, as schemas/large-files.md describes it. */
import { createHash } from "node:crypto";
import { InternalError } from "./errors";
import { tidy } from "./pool";
import type { Steps } from "./steps";
import type { DownloadOptions, Fields, PieceResult } from "./types";

/** The lowest `limits.job_mb` allows a piece of this size. */
const PIECE_BYTES = 1 << 20;
const WINDOW = 4;

type Range = Pick<DownloadOptions, "pieceBytes" | "revision" | "offset" | "length">;

/** The piece is taken out of Redis even if nobody waits for it any more. */
function fetchPiece(steps: Steps, fields: Fields): Promise<PieceResult> {
  const piece = steps.pool.withPrivateStream(
    async (stream) => (await steps.send<PieceResult>("download", stream, fields)).result,
  );
  piece.catch(() => undefined);
  return piece;
}

function mismatch(path: string, cause: string): InternalError {
  return new InternalError("download_mismatch", `cannot download ${path}: ${cause}`);
}

/** A whole file's last piece is given only if the hash is right. */
export async function* pieces(steps: Steps, path: string, range: Range): AsyncGenerator<Buffer> {
  const { pieceBytes = PIECE_BYTES, length = Infinity } = range;
  if (!(pieceBytes >= 1)) throw new RangeError("pieceBytes must be at least 1");
  const { id, explain } = steps.envelope;
  const offset = range.offset ?? 0;
  const head = { path, revision: range.revision, offset, length: Math.min(pieceBytes, length) };
  const first = await steps.unlessAborted(fetchPiece(steps, { ...head, id, explain }));
  const revision = range.revision ?? first.revision;
  const end = Math.min(first.size, offset + length);
  // An older pool gives no hash.
  const hash = first.sha256 && offset === 0 && end === first.size ? createHash("sha256") : null;
  const window = pieceBytes > PIECE_BYTES ? 1 : WINDOW;
  const waiting: Promise<PieceResult>[] = [];
  try {
    for (let piece = first, at = offset + head.length; ; ) {
      for (; at < end && waiting.length < window; at += pieceBytes) {
        const wanted = Math.min(pieceBytes, end - at);
        waiting.push(fetchPiece(steps, { path, revision, offset: at, length: wanted }));
      }
      if (piece.size !== first.size || piece.sha256 !== first.sha256) {
        throw mismatch(path, "the conversation was erased and filled again meanwhile");
      }
      hash?.update(piece.data);
      if (hash && !waiting.length && hash.digest("hex") !== first.sha256) {
        throw mismatch(path, "its bytes do not have the sha256 that the pool recorded");
      }
      yield piece.data;
      const next = waiting.shift();
      if (!next) return;
      piece = await steps.unlessAborted(next);
    }
  } finally {
    if (waiting.length) await tidy(Promise.allSettled(waiting));
  }
}
