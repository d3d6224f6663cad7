/** Options, which are in camelCase, and events, which keep the names that they have on the wire. */

export type Fields = Record<string, unknown>;

/** What every call takes. */
export interface CallOptions {
  /** Unique within the conversation; random by default. Repeating a change under its id is safe. */
  id?: string;
  /** What to tell the user meanwhile. */
  explain?: string;
  trace?: string;
  priority?: "interactive" | "batch";
  /** The job is rejected as `expired` if it has not begun by then. */
  maxWaitMs?: number;
}

export interface RunOptions extends CallOptions {
  /** By default that of `path`'s extension, or `python` if there is no `path`. */
  language?: string;
  /** Where to save the code first, or, without code, the stored program to run. */
  path?: string;
  args?: string[];
  stdin?: string | Uint8Array;
  inputs?: string[];
  limits?: { timeoutMs?: number; memoryMb?: number };
  /** Whether to publish live output. `start` does by default. */
  stream?: boolean;
  commit?: boolean;
  revision?: number;
  returnFiles?: boolean;
}

export interface DownloadOptions extends CallOptions {
  revision?: number;
  offset?: number;
  length?: number;
  /** How many bytes each request asks for; 1 MiB by default. */
  pieceBytes?: number;
}

export interface StoredFile {
  path: string;
  size: number;
  sha256: string;
  mime: string;
  kind: "code" | "download";
}

export type FileChange =
  | (StoredFile & { change: "created" | "modified"; data?: Buffer })
  | { path: string; change: "deleted" };

export interface Result {
  id: string;
  /** An older pool leaves it out. */
  tenant?: string;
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

export interface RunResult extends ChangeResult {
  exit_code: number | null;
  signal: number | null;
  stdout: string;
  stderr: string;
  stdout_truncated: boolean;
  stderr_truncated: boolean;
  value: string | null;
  omitted: { path: string; reason: string }[];
  hidden: string[];
  usage?: { queue_ms: number; run_ms: number; cpu_ms: number; peak_memory_bytes: number };
}

export interface PieceResult extends Result {
  data: Buffer;
  mime: string;
  size: number;
}

export interface ListResult extends Result {
  files: StoredFile[];
}

export interface ReadResult extends Result {
  text: string;
  total_lines: number;
  truncated: boolean;
  /** The encoding that the file was read in. An older pool leaves it out. */
  encoding?: string;
}

export interface EditResult extends ChangeResult {
  diff: string;
}

export interface ViewResult extends Result {
  data: Buffer;
  mime: string;
  width: number;
  height: number;
  pages: number;
}

export interface HistoryEntry {
  entry: number;
  id: string;
  op: string;
  explain?: string;
  time: number;
  status: Result["status"];
  revision: number;
  job: Fields;
  left_out?: string[];
  result: Fields;
  replay?: Fields;
}

export interface HistoryResult extends Result {
  history: HistoryEntry[];
  more: boolean;
  oldest_revision: number;
  skills: Record<string, string>;
  enabled: boolean;
}

export interface Skill {
  name: string;
  description: string;
}

export interface SkillListResult extends Result {
  skills: Skill[];
}

export interface SkillResult extends Result {
  text: string;
}

export interface CancelResult extends Result {
  cancelled: boolean;
}

export interface Capabilities extends Result {
  version: string;
  image: string;
  languages: Record<string, { version: string; libraries: Record<string, string> }>;
  limits: Record<string, number>;
  timezone: string;
  operations: string[];
}

export interface ConversationInfo {
  conversation: string;
  tenant: string;
  size: number;
  files: number;
  revision: number;
  last_use: number;
}

export type Event = { id: string; tenant?: string } & (
  | { type: "accepted" }
  | { type: "started"; worker: string; attempt: number }
  | { type: "output"; channel: "stdout" | "stderr"; text: string; attempt: number }
  | ({ type: "result" } & Result)
);

/** A piece of live output. On the channel `retry`, with no text, the program has begun again. */
export interface Output {
  channel: "stdout" | "stderr" | "retry";
  text: string;
  attempt: number;
}
