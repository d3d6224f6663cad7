/** Options, which are in camelCase, and events, which keep the names that they have on the wire. */
import type { CallOptions, Result } from "./base-types";
import type { DownloadFields, ListFields, RunFields } from "./operation-types";

export type * from "./base-types";
export type * from "./operation-types";

export interface RunOptions extends CallOptions, Omit<RunFields, "code"> {
  /** By default that of `path`'s extension, or `python` if there is no `path`. */
  language?: RunFields["language"];
  /** Whether to publish live output. `start` does by default. */
  stream?: RunFields["stream"];
}

export interface ListOptions extends CallOptions, ListFields {}

export interface UploadOptions extends CallOptions {
  /** Gives the upload up, unless its last job has been sent. The call throws the signal's reason. */
  signal?: AbortSignal;
}

export interface DownloadOptions extends CallOptions, Omit<DownloadFields, "path"> {
  /** Gives the download up. The call throws the signal's reason. */
  signal?: AbortSignal;
  /** How many bytes each request asks for; 1 MiB by default. */
  pieceBytes?: number;
}

export type Event = { id: string; tenant?: string; user?: string } & (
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
