/** Whose job it is. */
import { SandpoolError, Unavailable } from "./errors";
import type { Pool } from "./pool";
import type { ConversationInfo, Result } from "./types";

export interface Origin {
  pool: Pool;
  conversation: string;
  tenant: string;
  /** As the job gives it. The pool checks it. */
  user: unknown;
  /** Sends another job of that tenant to that conversation. */
  call<R extends Result>(op: string, fields: object): Promise<R>;
}

async function isListed(origin: Origin): Promise<boolean> {
  const page = await origin.call<Result & { conversations: ConversationInfo[] }>("conversations", {
    after: origin.conversation.slice(0, -1) || undefined,
  });
  return page.conversations.some((entry) => entry.conversation === origin.conversation);
}

/**
 * An older pool's events name no tenant, so it is asked who owns the conversation. Throws
 * `forbidden` if another tenant does.
 */
export async function confirmOwner(origin: Origin, jobId: string, isLive: boolean): Promise<void> {
  try {
    // A listing does not wait for the job to end, but lacks a conversation until then.
    if (!isLive || !(await isListed(origin))) await origin.call("history", { limit: 1 });
  } catch (error) {
    if (!(error instanceof SandpoolError) || error.code === "forbidden") throw error;
    const reason = error instanceof Unavailable ? error.reason : "unreachable";
    throw new Unavailable(jobId, `its tenant is in doubt (${error.message})`, error, reason);
  }
}
