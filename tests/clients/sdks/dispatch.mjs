// node dispatch.mjs URL: dispatches each line of [conversation, tool, arguments], and answers it.
import { createInterface } from "node:readline";
import { Client } from "sandpool";

const client = new Client(process.argv[2]);
for await (const line of createInterface({ input: process.stdin })) {
  const [name, tool, args] = JSON.parse(line);
  const { text, isError } = await client.conversation(name).dispatch(tool, args);
  console.log(JSON.stringify([text, isError]));
}
await client.close();
