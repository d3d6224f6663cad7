// node dispatch.mjs URL: dispatches each line of [conversation, tool, arguments, options], and
// answers it with the text, whether it is an error, and the live output if `live` is an option.
import { createInterface } from "node:readline";
import { Client } from "sandpool";

const client = new Client(process.argv[2]);
for await (const line of createInterface({ input: process.stdin })) {
  const [name, tool, args, { live, ...options }] = JSON.parse(line);
  const chat = client.conversation(name);
  const output = [];
  // A run that waits to be cancelled shows that its output came before its end.
  const onOutput = async ({ channel, text }) => {
    output.push([channel, text]);
    if (text === "cancel me\n") await chat.cancel(options.id);
  };
  if (live) options.onOutput = onOutput;
  const { text, isError } = await chat.dispatch(tool, JSON.stringify(args), options);
  console.log(JSON.stringify([text, isError, ...(live ? [output] : [])]));
}
await client.close();
