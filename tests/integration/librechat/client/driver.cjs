// Plays LibreChat: each line of JSON on stdin is one step, and is answered with a line on stdout.
// Tools and the merging of their files are @librechat/agents' own. The application is not part of
// that package, so its file requests are made here, with the libraries that it uses.
"use strict";

const readline = require("node:readline");
const { Readable } = require("node:stream");

const base = process.env.LIBRECHAT_CODE_BASEURL;
if (new URL(base).hostname !== "127.0.0.1") throw new Error("the client must not leave this host");

const agents = require("@librechat/agents");
const { AIMessage } = require("@langchain/core/messages");
const { tool } = require("@langchain/core/tools");
const axios = require("axios");
const FormData = require("form-data");

const SESSION = agents.Constants.EXECUTE_CODE;
const weather = { name: "weather", description: "", allowed_callers: ["code_execution"] };

const steps = {
  // A model's call of a tool, in a chat whose files are `files`. Returns the files after it.
  async call({ name, args, files, options, token }) {
    const settings = { ...options, ...(token && { authHeaders: { Authorization: `Bearer ${token}` } }) };
    const tools = [
      agents.createCodeExecutionTool(settings),
      agents.createBashExecutionTool(settings),
      agents.createProgrammaticToolCallingTool(settings),
      tool(() => "rain", { ...weather, schema: { type: "object" } }),
    ];
    const sessions = new Map([[SESSION, { session_id: "first", files, lastUpdated: 0 }]]);
    const toolRegistry = new Map([[weather.name, weather]]);
    const node = new agents.ToolNode({ tools, sessions, toolRegistry });
    const asked = new AIMessage({ content: "", tool_calls: [{ id: "call", name, args }] });
    const [answer] = (await node.invoke({ messages: [asked] })).messages;
    return { text: answer.content, artifact: answer.artifact, files: sessions.get(SESSION).files };
  },

  // The streams have no length, so the body is sent in chunks, as one from S3 is.
  upload({ route, fields, files }) {
    const form = new FormData();
    for (const [name, text] of Object.entries(fields)) form.append(name, text);
    for (const [name, bytes] of files) {
      const stream = Readable.from([Buffer.from(bytes, "base64")], { objectMode: false });
      form.append("file", stream, name.includes("/") ? { filepath: name } : { filename: name });
    }
    const headers = { ...form.getHeaders(), "Content-Type": "multipart/form-data" };
    return steps.request({ method: "post", route, data: form, headers });
  },

  async request({ route, ...request }) {
    const options = { responseType: "arraybuffer", validateStatus: null, proxy: false };
    const answer = await axios({ url: base + route, ...request, ...options });
    return { status: answer.status, body: answer.data.toString("base64") };
  },

  list: ({ session }) => agents.fetchSessionFiles(base, session, { kind: "user", id: "ann" }),
};

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { step, ...fields } = JSON.parse(line);
    process.stdout.write(`${JSON.stringify(await steps[step](fields))}\n`);
  }
}

console.log = console.debug = console.info = console.error;
main();
