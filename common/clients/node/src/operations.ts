// Generated from schemas/operations/ by `make generate`. Do not edit.
/** The methods that only send their fields. conversation.ts has those that do more. */
import type * as t from "./types";

export abstract class Operations {
  abstract call<R extends t.Result = t.Result & t.Fields>(
    op: string,
    fields?: object,
  ): Promise<R>;

  /** Stores text as a file. */
  write(
    path: string,
    text: string,
    options?: t.CallOptions,
  ): Promise<t.ChangeResult> {
    return this.call("write", { ...options, path, text });
  }

  /** Returns lines of a text file. */
  read(
    path: string,
    options?: t.CallOptions & Omit<t.ReadFields, "path">,
  ): Promise<t.ReadResult> {
    return this.call("read", { ...options, path });
  }

  /** Replaces text in a file. */
  edit(
    path: string,
    old: string,
    newValue: string,
    options?: t.CallOptions & Omit<t.EditFields, "path" | "old" | "new">,
  ): Promise<t.EditResult> {
    return this.call("edit", { ...options, path, old, new: newValue });
  }

  /** Renders an image, or a page of a PDF or an Office file. */
  view(
    path: string,
    options?: t.CallOptions & Omit<t.ViewFields, "path">,
  ): Promise<t.ViewResult> {
    return this.call("view", { ...options, path });
  }

  /** Deletes a file or a folder. */
  delete(
    path: string,
    options?: t.CallOptions & Omit<t.DeleteFields, "path">,
  ): Promise<t.ChangeResult> {
    return this.call("delete", { ...options, path });
  }

  /** Copies files from any of the tenant's conversations. */
  copy(
    files: { source: string; destination?: string; conversation?: string; revision?: number; sha256?: string }[],
    options?: t.CallOptions & Omit<t.CopyFields, "files">,
  ): Promise<t.CopyResult> {
    return this.call("copy", { ...options, files });
  }

  /** Renames a file or a folder. */
  move(
    source: string,
    destination: string,
    options?: t.CallOptions & Omit<t.MoveFields, "source" | "destination">,
  ): Promise<t.MoveResult> {
    return this.call("move", { ...options, source, destination });
  }

  /** Makes a folder. */
  mkdir(
    path: string,
    options?: t.CallOptions,
  ): Promise<t.MkdirResult> {
    return this.call("mkdir", { ...options, path });
  }

  /** Returns a page of the journal. */
  history(
    options?: t.CallOptions & t.HistoryFields,
  ): Promise<t.HistoryResult> {
    return this.call("history", options);
  }

  /** Drops the variables of a context. */
  forget(
    options?: t.CallOptions & t.ForgetFields,
  ): Promise<t.ForgetResult> {
    return this.call("forget", options);
  }

  /** Brings back the files of an earlier revision. */
  restore(
    revision: number,
    options?: t.CallOptions,
  ): Promise<t.ChangeResult> {
    return this.call("restore", { ...options, revision });
  }

  /** Makes a skill available to later runs. */
  skillMount(
    name: string,
    options?: t.CallOptions,
  ): Promise<t.SkillResult> {
    return this.call("skill_mount", { ...options, name });
  }

  /** Makes a skill. */
  skillCreate(
    name: string,
    description: string,
    text: string,
    options?: t.CallOptions & Omit<t.SkillCreateFields, "name" | "description" | "text">,
  ): Promise<t.SkillCreateResult> {
    return this.call("skill_create", { ...options, name, description, text });
  }

  /** Deletes one of the tenant's skills, or one of the user's own. */
  skillDelete(
    name: string,
    options?: t.CallOptions,
  ): Promise<t.Result> {
    return this.call("skill_delete", { ...options, name });
  }

  /** Changes a conversation's settings. */
  configure(
    options?: t.CallOptions & t.ConfigureFields,
  ): Promise<t.ConfigureResult> {
    return this.call("configure", options);
  }

  /** Erases the conversation's files, history and settings. */
  end(
    options?: t.CallOptions,
  ): Promise<t.Result> {
    return this.call("end", options);
  }
}

/** For each operation that has a tool, its result's fields but the changes. */
export const OTHER_FIELDS: Record<string, string[]> = {
  run: ["exit_code", "signal", "stdout", "stderr", "stdout_truncated", "stderr_truncated", "value", "results", "exception", "omitted", "hidden", "usage"],
  list: ["files", "folders", "ttl_s", "metadata"],
  write: [],
  read: ["text", "total_lines", "truncated", "encoding"],
  edit: ["diff"],
  view: ["data", "mime", "width", "height", "pages"],
  skill_list: ["skills"],
  skill_mount: ["text"],
  skill_create: ["replaced"],
};
