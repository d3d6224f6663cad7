// Generated from schemas/operations/ by `make generate`. Do not edit.
/** Each operation's fields, in camelCase, and its result. */
import type { ChangeResult, HistoryEntry, Result, StoredFile } from "./base-types";

export interface RunFields {
  /**
   * One of `python` (`py`, `python3`), `shell` (`bash`, `sh`), `javascript` (`js`, `node`,
   * `nodejs`), `typescript` (`ts`), `java`, `cpp` (`c++`, `cxx`), `go` (`golang`), `ruby` (`rb`)
   * and `r` (`rscript`), in any letter case. The names in parentheses mean the same.
   */
  language?: string;
  /** The program's source. */
  code?: string;
  /**
   * With `code`, the program is saved here first, even if it does not compile. Without `code`, this
   * is the stored program to run.
   */
  path?: string;
  /** The program's arguments. There may be 4,096 of them, and 100 KB in all. */
  args?: string[];
  /** What the program reads from its standard input. */
  stdin?: string | Uint8Array;
  /**
   * Whether to publish `output` events while the program prints, up to `limits.output_chars` on
   * each channel.
   */
  stream?: boolean;
  /** The files or folders that the run must see if it cannot see them all. */
  inputs?: string[];
  /**
   * Other limits for this run: `timeout_ms`, `memory_mb`, `output_chars` and `output_files`, each 1
   * or more. A value above its ceiling, such as `limits.max_timeout_ms`, is lowered with a warning.
   */
  limits?: { timeoutMs?: number; memoryMb?: number; outputChars?: number; outputFiles?: number };
  /** The version of the workspace to run on. It needs `commit: false`. */
  revision?: number;
  /**
   * If this is false, the run's changes are reported but not stored, and the run does not wait for
   * the conversation's other jobs.
   */
  commit?: boolean;
  /**
   * Whether to put the bytes of each written file in its `files` entry, as `data`. It needs
   * `commit: false`. Entries are filled in order, up to a total of `limits.job_mb` less 64 KB. One
   * that does not fit has no `data`, and nor has any in `omitted`.
   */
  returnFiles?: boolean;
  /**
   * Environment variables, which add to the sandbox's own or replace them. There may be 256, and 32
   * KB in all, which count towards the 100 KB of `args`.
   */
  env?: Record<string, string>;
  /**
   * The folder of the workspace in which the program starts. `path`, `inputs` and the paths in the
   * result are still relative to the whole workspace.
   */
  cwd?: string;
  /**
   * The Python snippets of a conversation that name the same context share their variables,
   * functions, classes and imports. Those that cannot be kept are named in `warnings`. A saved
   * program or another language neither sees nor changes them.
   */
  context?: string;
  /** Whether to return what a Python program displays as `results`, in place of printing it. */
  rich?: boolean;
}

export interface RunResult extends ChangeResult {
  /** The program's exit code, or `nil` if it was killed. */
  exit_code: number | null;
  /** The number of the signal that ended the program, if one did. */
  signal: number | null;
  /**
   * What the program printed, with U+FFFD for bytes that are not UTF-8. Beyond
   * `limits.output_chars` a marker replaces the middle, and the program is not stopped.
   */
  stdout: string;
  /** The same for its standard error. */
  stderr: string;
  /** Whether the middle of `stdout` was left out. */
  stdout_truncated: boolean;
  /** Whether the middle of `stderr` was left out. */
  stderr_truncated: boolean;
  /**
   * The `repr` of a Python snippet's final expression, cut as `stdout` is. It is `nil` if there is
   * no such expression, or its value is `None`.
   */
  value: string | null;
  /**
   * With `rich`, a map from media type to content for each thing that was displayed, up to
   * `limits.results_mb` in all. If there is a `value`, the last one is the final expression. Each
   * has `text/plain`. Pictures other than SVG, and PDF, are bytes, and all else is text.
   */
  results?: Record<string, Buffer | string>[];
  /**
   * If an exception ended a Python program: the `name` of its class, its `message` and its
   * `traceback`, each cut as `stdout` is.
   */
  exception?: { name: string; message: string; traceback: string };
  /**
   * The `path` of every other file that the run created or changed, with the `reason` why it is not
   * in `files`.
   */
  omitted: { path: string; reason: string }[];
  /** The stored files that the run did not see, up to 2,000. A warning gives their number. */
  hidden: string[];
  /**
   * How long the job waited (`queue_ms`) and ran (`run_ms`), its processor time (`cpu_ms`) and its
   * `peak_memory_bytes`.
   */
  usage?: { queue_ms: number; run_ms: number; cpu_ms: number; peak_memory_bytes: number };
}

export interface UploadFields {
  /**
   * One or more files, each with its `path` and its bytes as `data`. A file whose bytes are staged
   * has its `size` and `sha256` instead. A file may hold up to `limits.file_mb`.
   */
  files: { path: string; data?: string | Uint8Array; size?: number; sha256?: string }[];
  /**
   * The name under which `upload_part` has staged the files that have no `data`, one after another.
   * A resend of the job may give another name.
   */
  upload?: string;
}

export interface UploadDropFields {
  /** The upload's name. */
  upload: string;
}

export interface UploadPartFields {
  /** The upload's name, which the client chooses at random for each new upload. */
  upload: string;
  /**
   * How many bytes of the upload come before this part. If fewer are staged, the job is rejected as
   * `upload_incomplete`. Bytes that are staged already are skipped.
   */
  offset: number;
  /** The bytes. A few MB are best. An empty part at offset 0 only asks how much is staged. */
  data: string | Uint8Array;
  /**
   * For an upload of several files, the offsets in the upload at which files begin within this
   * part, in rising order. There may be 256 of them.
   */
  starts?: number[];
  /**
   * The `path` and `size` of each file that is to come. Give it with the first part, which is then
   * refused if those files would be.
   */
  expect?: { path: string; size: number }[];
}

export interface UploadPartResult extends Result {
  /** How many bytes of the upload the pool now holds. */
  staged: number;
}

export interface DownloadFields {
  /** The file to fetch. */
  path: string;
  /** The version of the workspace to read from. */
  revision?: number;
  /** The first byte to return, counted from 0. */
  offset?: number;
  /** The most bytes to return. A piece larger than `limits.job_mb` is rejected as `too_large`. */
  length?: number;
}

export interface PieceResult extends Result {
  /** The bytes. At the end of the file there are fewer than `length`. */
  data: Buffer;
  /** The file's media type. */
  mime: string;
  /** The size of the whole file, in bytes. */
  size: number;
  /** The hash of the whole file, to check the pieces against. An older pool leaves it out. */
  sha256?: string;
}

export interface ListFields {
  /** The version of the workspace to describe. */
  revision?: number;
}

export interface ListResult extends Result {
  /**
   * An entry for every file, without `change`. Its `modified_ms` is when the file was last written,
   * in milliseconds since 1970.
   */
  files: StoredFile[];
  /** The path of every folder, empty or not, in order. Only an older pool leaves this out. */
  folders?: string[];
  /** The conversation's `ttl_s`, if `configure` has set one. */
  ttl_s?: number;
  /** Its `metadata`, likewise. */
  metadata?: Record<string, string>;
}

export interface WriteFields {
  /** The file to create or replace. */
  path: string;
  /** The file's whole content, up to `limits.write_mb`. */
  text: string;
}

export interface ReadFields {
  /** The file to read. */
  path: string;
  /**
   * The first line to return, counted from 1. If it is past the end, `text` is empty and there is a
   * warning.
   */
  offset?: number;
  /** The most lines to return. */
  limit?: number;
  /**
   * The character of the first line to start at, counted from 1. Use it to reach the rest of a very
   * long line.
   */
  column?: number;
  /**
   * The file's encoding, such as `WINDOWS-1251`, `GBK` or `CP932`. Any name that `iconv -l` lists
   * on the node will do, without its slashes and in either letter case.
   */
  encoding?: string;
}

export interface ReadResult extends Result {
  /** The lines as UTF-8, with their own line ends and without line numbers. */
  text: string;
  /** The number of lines in the whole file. LF, CRLF and CR each end a line. */
  total_lines: number;
  /**
   * Whether the lines that were asked for were cut at 64,000 characters. A warning then gives the
   * `offset` or `column` to read on with.
   */
  truncated: boolean;
  /** The encoding that the file was read in. An older pool leaves it out. */
  encoding?: string;
}

export interface EditFields {
  /** The file to change. */
  path: string;
  /** The exact text to find. It must not be empty. */
  old: string;
  /**
   * The text to put in its place. A NUL, or a character that the file's encoding lacks, is rejected
   * as `invalid_job`.
   */
  new: string;
  /** Whether to replace every occurrence. Otherwise there must be exactly one. */
  all?: boolean;
  /** The file's encoding, in which `new` is written too. The warnings of `read` apply. */
  encoding?: string;
}

export interface EditResult extends ChangeResult {
  /** The change as a unified diff. Beyond 64,000 bytes it is abridged, with a warning. */
  diff: string;
}

export interface ViewFields {
  /** The file to render. */
  path: string;
  /**
   * The page, slide, sheet or frame, counted from 1. One past the end is rejected as `not_found`.
   */
  page?: number;
}

export interface ViewResult extends Result {
  /** The picture. */
  data: Buffer;
  /** The picture's media type, which is `image/png` or `image/jpeg`. */
  mime: string;
  /** The picture's width, which is at most 2,000 pixels. */
  width: number;
  /** The picture's height, which is at most 2,000 pixels. */
  height: number;
  /** The number of pages, slides, parts of sheets or frames in the file. */
  pages: number;
}

export interface DeleteFields {
  /** The file or folder to delete. */
  path: string;
  /**
   * Whether to erase it from every revision as well. The path may then be one that only earlier
   * revisions have.
   */
  purge?: boolean;
}

export interface CopyFields {
  /**
   * From 1 to 1,000 things to copy. Each has a `source`, and may have a `destination`, the
   * `conversation` and `revision` to take it from, and the `sha256` that it must have.
   */
  files: { source: string; destination?: string; conversation?: string; revision?: number; sha256?: string }[];
  /**
   * Whether to pass over a source that does not exist, instead of rejecting the job as `not_found`.
   */
  skipMissing?: boolean;
}

export interface CopyResult extends ChangeResult {
  /** The destination of each item that `skip_missing` passed over. */
  missing: string[];
}

export interface MoveFields {
  /** The file or folder to move. */
  source: string;
  /**
   * Its whole new path, which may not lie inside it. Missing folders are made. If something else
   * has that path, the job is rejected as `already_exists`.
   */
  destination: string;
  /** Whether a file may replace another file. A folder never replaces and is never replaced. */
  overwrite?: boolean;
}

export interface MoveResult extends ChangeResult {
  /** The old path, as it was stored. */
  source: string;
  /** The new path, as it is stored. */
  destination: string;
}

export interface MkdirFields {
  /** The folder to make. If a file has that path, the job is rejected as `already_exists`. */
  path: string;
}

export interface MkdirResult extends Result {
  /** Whether the folder is new. One that exists already is no error. */
  created: boolean;
}

export interface HistoryFields {
  /** The page starts after the entry with this number. */
  after?: number;
  /** The most entries to return. A page never has more than 1,000. */
  limit?: number;
  /** Whether to give lists of files in full, however long they are. */
  whole?: boolean;
}

export interface HistoryResult extends Result {
  /** The entries of this page. */
  history: HistoryEntry[];
  /** Whether more entries follow. To get them, ask again with the last `entry` as `after`. */
  more: boolean;
  /** The earliest revision that has not been pruned. */
  oldest_revision: number;
  /** The mounted skills that a run of this job's `user` would have. */
  skills: Record<string, string>;
  /** Whether runs are allowed, which `configure` decides. */
  enabled: boolean;
  /** The `name` of each context that has variables now, and their `size` in bytes, if any has. */
  contexts?: { name: string; size: number }[];
  /** The conversation's `ttl_s`, if `configure` has set one. */
  ttl_s?: number;
  /** Its `metadata`, likewise. */
  metadata?: Record<string, string>;
}

export interface ForgetFields {
  /** The context to empty. One that has no variables is no error. */
  context?: string;
}

export interface ForgetResult extends Result {
  /** The contexts that had variables, and now have none. */
  forgotten: string[];
}

export interface RestoreFields {
  /**
   * The revision to bring back, where 0 is the empty workspace. One that was pruned or does not
   * exist yet is rejected as `not_found`.
   */
  revision: number;
}

export interface Skill {
  name: string;
  description: string;
  private?: boolean;
}

export interface SkillListResult extends Result {
  /** The `name` and `description` of each skill. The user's own also have `private: true`. */
  skills: Skill[];
}

export interface SkillMountFields {
  /** The skill to mount. */
  name: string;
}

export interface SkillResult extends Result {
  /** The skill's instructions, which are its `SKILL.md`. */
  text: string;
}

export interface SkillCreateFields {
  /**
   * The skill's name. `docx`, `pptx` and `xlsx` are rejected as `forbidden`; `pdf` replaces the
   * built-in skill.
   */
  name: string;
  /** When to use the skill, as one line of 1 to 1,024 characters. */
  description: string;
  /**
   * The instructions, which become its `SKILL.md`. The front matter gets `name` and `description`,
   * and keeps any other keys.
   */
  text: string;
  /** Files or folders of the workspace to copy into the skill, at the same relative paths. */
  paths?: string[];
}

export interface SkillCreateResult extends Result {
  /** Whether it replaced a skill of the same owner. An older pool leaves it out. */
  replaced?: boolean;
}

export interface SkillDeleteFields {
  /**
   * The skill to delete. A built-in skill is rejected as `forbidden`, and so is the tenant's if the
   * job names a `user`.
   */
  name: string;
}

export interface ConfigureFields {
  /**
   * If this is false, each later `run` is rejected as `disabled`. The files stay, and all other
   * operations work.
   */
  enabled?: boolean;
  /**
   * The conversation is erased once it has been idle for this many seconds, and 0 takes that back.
   * It cannot outlast `retention_hours`, and a longer time gets a warning.
   */
  ttlS?: number;
  /**
   * Your own notes, which replace all earlier ones. There may be 64, and 8 KB of names and texts in
   * all. The pool only keeps them, and runs do not see them.
   */
  metadata?: Record<string, string>;
}

export interface ConfigureResult extends Result {
  /** Whether runs are now allowed. */
  enabled?: boolean;
  /** The time to live, if there is one. */
  ttl_s?: number;
  /** The notes, if there are any. */
  metadata?: Record<string, string>;
}

export interface CancelFields {
  /**
   * The `id` of the job to withdraw. If that job is unfinished and belongs to another tenant, this
   * one is rejected as `forbidden`.
   */
  target: string;
}

export interface CancelResult extends Result {
  /**
   * This is true if the target will change nothing. It is false if the target is unknown, finished
   * or already committing, and so has its own result.
   */
  cancelled: boolean;
}

export interface Capabilities extends Result {
  /** The version of sandpool. */
  version: string;
  /** The id of the image that programs run on. */
  image: string;
  /** Each language's `version`, and its `libraries` as `{name: version}`. */
  languages: Record<string, { version: string; libraries: Record<string, string> }>;
  /** The commands that are worth telling a model of, each with what it is for. */
  programs: Record<string, string>;
  /** The languages that tesseract reads, by its own names for them. */
  ocr_languages: string[];
  /** The parts and languages that were left out of the image, such as `office`. */
  without: string[];
  /**
   * The settings whose names begin with `limits.`, as they hold for the job's tenant.
   * `tenant_running` is 0 if there is no cap.
   */
  limits: Record<string, number>;
  /** Whether a workspace can hold more than a run sees. */
  hides_files: boolean;
  /** What separates a program from the host on the node that answered: `namespaces` or `gvisor`. */
  isolation: string;
  /** The time zone that programs run in. */
  timezone: string;
  /** The names of the operations that the pool has. */
  operations: string[];
}

export interface ConversationsFields {
  /** The page starts after this name. */
  after?: string;
  /** The most conversations to return. A page never has more than 1,000. */
  limit?: number;
  /** Whether to list every tenant's conversations, and not only those of the job's tenant. */
  allTenants?: boolean;
}

export interface ConversationInfo {
  conversation: string;
  tenant: string;
  size: number;
  files: number;
  revision: number;
  last_use: number;
  ttl_s?: number;
  metadata?: Record<string, string>;
}

export interface ConversationsResult extends Result {
  /**
   * Each has its name as `conversation`, its `tenant`, its `size` in bytes with history and
   * journal, the number of its `files`, its `revision`, and its `last_use` in milliseconds since
   * 1970. It also has the `ttl_s` and `metadata` that `configure` has set, if any.
   */
  conversations: ConversationInfo[];
  /** Whether more conversations follow. To get them, ask again with the last name as `after`. */
  more: boolean;
}
