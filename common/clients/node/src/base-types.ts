/** The types that the operations share. */

export type Fields = Record<string, unknown>;

/** What every call takes. */
export interface CallOptions {
  /** Unique within the conversation; random by default. Repeating a change under its id is safe. */
  id?: string;
  /** The person who asks, and whose own skills count; by default the conversation's. */
  user?: string;
  /** What to tell the user meanwhile. */
  explain?: string;
  trace?: string;
  priority?: "interactive" | "batch";
  /** The job is rejected as `expired` if it has not begun by then. */
  maxWaitMs?: number;
}

export interface StoredFile {
  path: string;
  size: number;
  sha256: string;
  mime: string;
  kind: "code" | "download";
  /** When it was last written, in milliseconds since 1970. Only `list` gives it. */
  modified_ms?: number;
}

export type FileChange =
  | (StoredFile & { change: "created" | "modified"; data?: Buffer })
  | { path: string; change: "deleted" };

export interface Result {
  id: string;
  /** An older pool leaves it out. */
  tenant?: string;
  user?: string;
  status:
    "ok" | "error" | "timeout" | "out_of_memory" | "cancelled" | "rejected" | "internal_error";
  error: { code: string; message: string } | null;
  revision: number | null;
  warnings: string[];
  explain?: string;
  trace?: string;
  duplicate?: true;
  retry_after_ms?: number;
}

export interface ChangeResult extends Result {
  files: FileChange[];
}

export interface HistoryEntry {
  entry: number;
  id: string;
  op: string;
  user?: string;
  explain?: string;
  time: number;
  status: Result["status"];
  revision: number;
  job: Fields;
  left_out?: string[];
  result: Fields;
  replay?: Fields;
  /** The full lengths of the lists of files that have only their first items here. */
  abridged?: Record<string, number>;
}
