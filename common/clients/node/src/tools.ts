/** The tools to offer a model. `Conversation.dispatch` carries out its calls. */
import definitions from "./tools.json";
import type { Fields } from "./types";

export type InputSchema = {
  type: "object";
  properties: Record<string, Fields>;
  required: string[];
};

export interface Tool {
  name: string;
  description: string;
  input_schema: InputSchema;
  op: string;
  /** Fields that are always sent. */
  fixed: Fields;
  /** The job's field for each argument that has another name. */
  rename: Record<string, string>;
}

export interface OpenAITool {
  type: "function";
  function: { name: string; description: string; parameters: InputSchema };
}

export interface OpenAIResponsesTool {
  type: "function";
  name: string;
  description: string;
  parameters: InputSchema;
  strict: false;
}

export type AnthropicTool = Pick<Tool, "name" | "description" | "input_schema">;

export const TOOLS = definitions.tools as unknown as readonly Tool[];

export const tools = {
  /** For OpenAI's Chat Completions API. */
  openai: (): OpenAITool[] =>
    structuredClone(TOOLS).map(({ name, description, input_schema }) => ({
      type: "function",
      function: { name, description, parameters: input_schema },
    })),

  /** For OpenAI's Responses API. Strict mode allows no optional arguments. */
  openaiResponses: (): OpenAIResponsesTool[] =>
    tools.openai().map((tool) => ({ type: "function", ...tool.function, strict: false })),

  /** For Anthropic's Messages API. */
  anthropic: (): AnthropicTool[] =>
    structuredClone(TOOLS).map(({ name, description, input_schema }) => ({
      name,
      description,
      input_schema,
    })),
};
