// node wording.mjs URL TENANT CAPABILITIES: prints what a model is told of that pool, and of each
// pool that the list of capabilities describes.
import { Client, tools } from "sandpool";

const [url, tenant, others] = process.argv.slice(2);
const client = new Client(url);
const chat = client.conversation("wording", { tenant });
const shapes = ["anthropic", "openai", "openai_responses", "openaiResponses"];
const told = {
  tools: await Promise.all(shapes.map((shape) => chat.tools(shape))),
  prompt: await chat.systemPrompt(),
  refusal: await chat.tools("gemini").catch(({ message }) => message),
  others: JSON.parse(others).map((each) => [tools.anthropic(each), tools.systemPrompt(each)]),
};
console.log(JSON.stringify(told));
await client.close();
