// node host.mjs SDK COMMAND...: an MCP host over stdio. It answers each line of [method, params].
import { createInterface } from "node:readline";

const [sdk, command, ...args] = process.argv.slice(2);
const { Client } = await import(`${sdk}/client/index.js`);
const { StdioClientTransport } = await import(`${sdk}/client/stdio.js`);

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line);
  const answer = await client[method](params).catch(({ message }) => ({ error: message }));
  console.log(JSON.stringify(answer));
}
await client.close();
