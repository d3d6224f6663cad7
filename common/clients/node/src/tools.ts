/** The tools to offer a model. `Conversation.dispatch` carries out its calls. */
import { Rejected } from "./errors";
import { type Template, fact, fill } from "./templates";
import page from "./tools.json";
import type { Capabilities, Fields } from "./types";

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
  /** The arguments that go into the job's `limits`, each with its description. */
  limits: Record<string, Template>;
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

/** What each name that `Conversation.tools` takes gives a list of. */
export interface ToolShapes {
  anthropic: AnthropicTool;
  openai: OpenAITool;
  openaiResponses: OpenAIResponsesTool;
  /** As Python spells it, so that one setting can serve both clients. */
  openai_responses: OpenAIResponsesTool;
}

/** One thing in a tool's definition that depends on the pool. */
type TemplateRow = { tool: string; argument?: string } & (
  | { description: Template }
  | { enum_from: string }
);

const TOOLS = page.tools as unknown as readonly Tool[];
const TEMPLATES = page.templates as readonly TemplateRow[];

function canBeRaised(limit: string, capabilities: object): boolean {
  const most = Number(fact(capabilities, `limits.max_${limit}`));
  return most > Number(fact(capabilities, `limits.${limit}`));
}

function definition(original: Tool, capabilities: object): Tool {
  const tool = structuredClone(original);
  for (const row of TEMPLATES.filter((each) => each.tool === tool.name)) {
    const target = (row.argument ? tool.input_schema.properties[row.argument] : tool) as Fields;
    if ("description" in row) {
      target.description = fill(row.description, capabilities, page.most_characters);
    } else {
      const choices = Object.keys(fact(capabilities, row.enum_from) ?? {});
      if (choices.length) target.enum = choices;
    }
  }
  for (const [name, template] of Object.entries(tool.limits)) {
    if (!canBeRaised(name, capabilities)) continue;
    const description = fill(template, capabilities);
    tool.input_schema.properties[name] = { type: "integer", description };
  }
  return tool;
}

function definitions(capabilities?: Capabilities): Tool[] {
  return TOOLS.map((tool) => definition(tool, capabilities ?? {}));
}

/** Given `capabilities`, each describes that pool. Without, what they say holds for any pool. */
export const tools = {
  /** For OpenAI's Chat Completions API. */
  openai: (capabilities?: Capabilities): OpenAITool[] =>
    definitions(capabilities).map(({ name, description, input_schema }) => ({
      type: "function",
      function: { name, description, parameters: input_schema },
    })),

  /** For OpenAI's Responses API. Strict mode allows no optional arguments. */
  openaiResponses: (capabilities?: Capabilities): OpenAIResponsesTool[] =>
    tools
      .openai(capabilities)
      .map((tool) => ({ type: "function", ...tool.function, strict: false })),

  /** For Anthropic's Messages API. */
  anthropic: (capabilities?: Capabilities): AnthropicTool[] =>
    definitions(capabilities).map(({ name, description, input_schema }) => ({
      name,
      description,
      input_schema,
    })),

  /** A paragraph that tells a model what it can do here, and how to check its work. */
  systemPrompt: (capabilities?: Capabilities): string =>
    fill(page.system_prompt, capabilities ?? {}),
};

const SHAPES: { [S in keyof ToolShapes]: (capabilities: Capabilities) => ToolShapes[S][] } = {
  anthropic: tools.anthropic,
  openai: tools.openai,
  openaiResponses: tools.openaiResponses,
  openai_responses: tools.openaiResponses,
};

export function inShape<S extends keyof ToolShapes>(shape: S): (typeof SHAPES)[S] {
  if (Object.hasOwn(SHAPES, shape)) return SHAPES[shape];
  throw new TypeError(`shape must be one of ${Object.keys(SHAPES).join(", ")}; it is ${shape}`);
}

export function toolNamed(name: string): Tool {
  const tool = TOOLS.find((each) => each.name === name);
  if (tool) return tool;
  const names = TOOLS.map((each) => each.name).join(", ");
  throw new Rejected("invalid_job", `There is no tool '${name}'. Use: ${names}.`);
}
