import { randomUUID } from "node:crypto";
import { type DispatchOptions, type Sender, type ToolResult, dispatch } from "./dispatch";
import { Rejected } from "./errors";
import { Following, Sending } from "./exchange";
import { type Uploads, gather, save } from "./files";
import { Job, checked } from "./job";
import { Operations } from "./operations";
import type { Origin } from "./origin";
import type { Pool } from "./pool";
import { type ToolShapes, inShape, tools } from "./tools";
import type * as t from "./types";
import { checkName, encodeJob, wireNames } from "./wire";

/** The lowest `limits.job_mb` allows a piece of this size. */
const PIECE_BYTES = 1 << 20;

/** A workspace and its jobs, which the pool serves in the order that they reach it. */
export class Conversation extends Operations {
  readonly #pool: Pool;

  /** Use `Client.conversation`. */
  constructor(
    pool: Pool,
    readonly id: string,
    readonly tenant?: string,
    readonly user?: string,
  ) {
    super();
    checkName("conversation", id);
    this.#pool = pool;
  }

  /** Sends any operation. The fields may have their names on the wire, or those in camelCase. */
  override async call<R extends t.Result = t.Result & t.Fields>(
    op: string,
    fields: object = {},
  ): Promise<R> {
    const sending = await this.#send(op, fields);
    return checked(await sending.follow()) as R;
  }

  /** Runs `code`, or with `null` the stored program at `path`. A failing program is a result. */
  async run(code: string | null, options: t.RunOptions = {}): Promise<t.RunResult> {
    return (await this.start(code, { ...options, stream: options.stream ?? false })).result();
  }

  /** Like `run`, but resolves as soon as Redis has the job. */
  async start(code: string | null, options: t.RunOptions = {}): Promise<Job> {
    const language = options.language ?? (options.path ? undefined : "python");
    return this.#start({ ...options, code, language, stream: options.stream ?? true });
  }

  /** Picks up a job that was sent for this tenant and user, while Redis keeps its events. */
  job(id: string): Job {
    const following = new Following(
      this.#origin(this.tenant, this.user),
      this.#pool.replyStream(this.id),
      checkName("id", id),
    );
    return new Job(id, {
      follow: (onEvent) => following.follow(onEvent),
      cancel: () => following.withdraw(),
    });
  }

  /** Stores all of the files or none. */
  async upload(files: Uploads, options?: t.CallOptions): Promise<t.ChangeResult> {
    return this.call("upload", { ...options, files: await gather(files) });
  }

  async download(path: string, options?: t.DownloadOptions): Promise<Buffer> {
    const pieces = [];
    for await (const piece of this.pieces(path, options)) pieces.push(piece);
    return Buffer.concat(pieces);
  }

  /** Downloads into a local file, holding one piece in memory at a time. */
  downloadTo(path: string, target: string, options?: t.DownloadOptions): Promise<void> {
    return save(target, this.pieces(path, options));
  }

  /** A file's bytes in ranges, all from one revision even if the file changes meanwhile. */
  async *pieces(path: string, options: t.DownloadOptions = {}): AsyncGenerator<Buffer> {
    const { pieceBytes = PIECE_BYTES, length = Infinity, ...rest } = options;
    if (!(pieceBytes >= 1)) throw new RangeError("pieceBytes must be at least 1");
    const range = { ...rest, path, offset: rest.offset ?? 0 };
    for (let left = length; ;) {
      const wanted = Math.min(pieceBytes, left);
      const piece = await this.#done<t.PieceResult>("download", { ...range, length: wanted });
      yield piece.data;
      left -= piece.data.length;
      range.offset += piece.data.length;
      range.revision ??= piece.revision ?? undefined;
      if (left <= 0 || range.offset >= piece.size) return;
    }
  }

  async list(options?: t.CallOptions): Promise<t.StoredFile[]> {
    return (await this.#done<t.ListResult>("list", options)).files;
  }

  async skillList(options?: t.CallOptions): Promise<t.Skill[]> {
    return (await this.#done<t.SkillListResult>("skill_list", options)).skills;
  }

  /** Withdraws the job whose id is `target`, and says whether that came in time. */
  async cancel(target: string, options?: t.CallOptions): Promise<boolean> {
    return (await this.#done<t.CancelResult>("cancel", { ...options, target })).cancelled;
  }

  /** The tools in a vendor's shape, with what this pool has and allows this tenant. */
  async tools<S extends keyof ToolShapes>(
    shape: S,
    options?: t.CallOptions,
  ): Promise<ToolShapes[S][]> {
    return inShape(shape)(await this.#done<t.Capabilities>("capabilities", options));
  }

  /** A paragraph for the model on what this pool has, and how to check its work. */
  async systemPrompt(options?: t.CallOptions): Promise<string> {
    return tools.systemPrompt(await this.#done<t.Capabilities>("capabilities", options));
  }

  /** Carries out a model's tool call. A mistake of the model's is a result with `isError`. */
  dispatch(name: string, args: unknown, options?: DispatchOptions): Promise<ToolResult> {
    const sender: Sender = {
      call: (op, fields) => this.call(op, fields),
      start: (fields) => this.#start(fields),
    };
    return dispatch(sender, name, args, options ?? {});
  }

  async #start(fields: object): Promise<Job> {
    const sending = await this.#send("run", fields);
    const job = new Job(sending.id, {
      follow: (onEvent) => sending.follow(onEvent),
      cancel: () => sending.withdraw(),
    });
    // Followed at once, so that it is resent if need be even while nobody awaits it.
    void job.result();
    return job;
  }

  /** For methods that return only a part of the result, and so cannot show a cancellation. */
  async #done<R extends t.Result>(op: string, fields?: object): Promise<R> {
    const result = await this.call<R>(op, fields);
    if (result.error) throw new Rejected(result.error.code, result.error.message, result);
    return result;
  }

  async #send(op: string, options: object): Promise<Sending> {
    const fields = wireNames(options);
    const id = checkName("id", fields.id ?? randomUUID());
    const stream = this.#pool.replyStream(checkName("reply_to", fields.reply_to ?? this.id));
    const owner = { tenant: this.tenant, user: this.user };
    const job = encodeJob({ ...owner, ...fields, v: 1, id, conversation: this.id, op });
    const origin = this.#origin(fields.tenant ?? this.tenant, fields.user ?? this.user);
    const sending = new Sending(origin, stream, id, job, fields.id === undefined);
    await sending.send();
    return sending;
  }

  /** The events of a malformed tenant's job would not be recognised, so that is refused here. */
  #origin(given: unknown, user: unknown): Origin {
    const tenant = checkName("tenant", given ?? "default");
    const call: Origin["call"] = (op, fields) => this.call(op, { ...fields, tenant, user });
    return { pool: this.#pool, conversation: this.id, tenant, user, call };
  }
}
