export { Client, type ClientOptions, type ListingOptions, poolIndex } from "./client";
export { Conversation } from "./conversation";
export type { Attachment, Image, ToolResult } from "./dispatch";
export { InternalError, type Reason, Rejected, SandpoolError, Unavailable } from "./errors";
export type { Uploads } from "./files";
export { Job } from "./job";
export { type AnthropicTool, type OpenAIResponsesTool, type OpenAITool, tools } from "./tools";
export type * from "./types";
export { decodeEvent, encodeJob } from "./wire";
