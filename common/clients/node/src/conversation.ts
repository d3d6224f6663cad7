import { randomUUID } from "node:crypto";
import { type DispatchOptions, type Sender, type ToolResult, dispatch } from "./dispatch";
import { pieces } from "./download";
import { Following, Sending } from "./exchange";
import { type Uploads, examine, save } from "./files";
import { Job, checked, completed } from "./job";
import { Operations } from "./operations";
import type { Origin } from "./origin";
import type { Pool } from "./pool";
import { Steps } from "./steps";
import { type ToolShapes, inShape, tools } from "./tools";
import type * as t from "./types";
import { upload } from "./upload";
import { checkName, encodeJob, wireNames } from "./wire";

/** A workspace and its jobs, which the pool serves in the order that they reach it. */
export class Conversation extends Operations {
  readonly #pool: Pool;

  /** Use `Client.conversation`. */
  constructor(
    pool: Pool,
    readonly id: string,
    readonly tenant?: string,
    readonly user?: string,
    readonly context?: string,
  ) {
    super();
    checkName("conversation", id);
    if ((context ?? null) !== null) checkName("context", context);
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

  /** Stores all of the files or none, holding a few MB in memory at a time. */
  async upload(files: Uploads, options: t.UploadOptions = {}): Promise<t.ChangeResult> {
    const { signal, ...envelope } = options;
    return upload(this.#steps(envelope, signal), await examine(files));
  }

  async download(path: string, options?: t.DownloadOptions): Promise<Buffer> {
    const all = [];
    for await (const piece of this.pieces(path, options)) all.push(piece);
    return Buffer.concat(all);
  }

  /** Downloads into a local file, holding a few pieces in memory at a time. */
  downloadTo(path: string, target: string, options?: t.DownloadOptions): Promise<void> {
    return save(target, this.pieces(path, options));
  }

  /** A file's bytes in ranges, all from one revision even if the file changes meanwhile. */
  pieces(path: string, options: t.DownloadOptions = {}): AsyncGenerator<Buffer> {
    const { pieceBytes, revision, offset, length, signal, ...envelope } = options;
    return pieces(this.#steps(envelope, signal), path, { pieceBytes, revision, offset, length });
  }

  /** Describes the files. `call("list")` also gives `folders`, `ttl_s` and `metadata`. */
  async list(options?: t.ListOptions): Promise<t.StoredFile[]> {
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
    return inShape(shape)(await this.#facts(options));
  }

  /** A paragraph for the model on what this pool has, and how to check its work. */
  async systemPrompt(options?: t.CallOptions): Promise<string> {
    return tools.systemPrompt(await this.#facts(options));
  }

  /** Carries out a model's tool call. A mistake of the model's is a result with `isError`. */
  dispatch(name: string, args: unknown, options?: DispatchOptions): Promise<ToolResult> {
    const sender: Sender = {
      call: (op, fields) => this.call(op, fields),
      start: (fields) => this.#start(fields),
    };
    return dispatch(sender, name, args, options ?? {});
  }

  async #facts(options?: t.CallOptions): Promise<t.Capabilities & { context?: string }> {
    const capabilities = await this.#done<t.Capabilities>("capabilities", options);
    return { ...capabilities, context: this.context };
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

  async #done<R extends t.Result>(op: string, fields?: object): Promise<R> {
    return completed(await this.call<R>(op, fields));
  }

  #steps(envelope: t.CallOptions, signal?: AbortSignal): Steps {
    const sender = {
      send: (op: string, fields: object) => this.#send(op, fields),
      encode: (op: string, fields: object) => this.#encode(op, wireNames(fields)),
    };
    return new Steps(this.#pool, sender, wireNames(envelope), signal);
  }

  async #send(op: string, options: object): Promise<Sending> {
    const fields = wireNames(options);
    const id = checkName("id", fields.id ?? randomUUID());
    const stream = this.#pool.replyStream(checkName("reply_to", fields.reply_to ?? this.id));
    const job = this.#encode(op, { ...fields, id });
    const origin = this.#origin(fields.tenant ?? this.tenant, fields.user ?? this.user);
    const sending = new Sending(origin, stream, id, job, fields.id === undefined);
    await sending.send();
    return sending;
  }

  #encode(op: string, fields: t.Fields): Buffer {
    const owner = { tenant: this.tenant, user: this.user };
    const context = op === "run" ? this.context : undefined;
    return encodeJob({ ...owner, context, ...fields, v: 1, conversation: this.id, op });
  }

  /** The events of a malformed tenant's job would not be recognised, so that is refused here. */
  #origin(given: unknown, user: unknown): Origin {
    const tenant = checkName("tenant", given ?? "default");
    const call: Origin["call"] = (op, fields) => this.call(op, { ...fields, tenant, user });
    return { pool: this.#pool, conversation: this.id, tenant, user, call };
  }
}
