// Carries out steps of scenarios.json, one a line on stdin, and answers each with a line of JSON.
import { createInterface } from "node:readline";
import { Client, Rejected } from "sandpool";
import { fromJson, toJson } from "./json.mjs";

const [url, name] = process.argv.slice(2);
const client = new Client(url);
const other = new Client(url);
const chat = client.conversation(name);
let job;

const POSITIONAL = {
  call: ["op"],
  cancel: ["target"],
  copy: ["files"],
  delete: ["path"],
  download: ["path"],
  edit: ["path", "old", "new"],
  mkdir: ["path"],
  move: ["source", "destination"],
  read: ["path"],
  restore: ["revision"],
  run: ["code"],
  skill_create: ["name", "description", "text"],
  skill_delete: ["name"],
  skill_mount: ["name"],
  start: ["code"],
  upload: ["files"],
  view: ["path"],
  write: ["path", "text"],
};

const camelCase = (word) => word.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function invoke(method, named) {
  const first = POSITIONAL[method] ?? [];
  const rest = Object.entries(named).filter(([key]) => !first.includes(key));
  const options = Object.fromEntries(rest.map(([key, value]) => [camelCase(key), value]));
  return chat[camelCase(method)](...first.map((key) => named[key] ?? null), options);
}

const STEPS = {
  capabilities: () => client.capabilities(),
  start: async (named) => void (job = await invoke("start", named)),
  job: ({ id }) => void (job = other.conversation(name).job(id)),
  result: () => job.result(),
  cancel_job: () => job.cancel(),
  async first_output() {
    for await (const { text } of job) return text;
  },
  async output() {
    let output = { stdout: "", stderr: "" };
    for await (const { channel, text } of job) {
      if (channel === "retry") output = { stdout: "", stderr: "" };
      else output[channel] += text;
    }
    return output;
  },
  async dispatch(named) {
    const { isError, ...rest } = await chat.dispatch(named.name, named.arguments);
    return { is_error: isError, ...rest };
  },
  async crowd({ conversations }) {
    const verdicts = Array.from({ length: conversations }, async (_, index) => {
      const each = client.conversation(`${name}-${index}`);
      await each.write("own.txt", `text ${index}`);
      return (await each.read("own.txt")).text === `text ${index}`;
    });
    return { correct: (await Promise.all(verdicts)).filter(Boolean).length };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { do: method, with: named = {} } = fromJson(line);
  try {
    const value = await (STEPS[method] ? STEPS[method](named) : invoke(method, named));
    console.log(toJson({ value: value ?? null }));
  } catch (error) {
    if (!(error instanceof Rejected)) throw error;
    console.log(toJson({ raised: error.code, message: error.message }));
  }
}
await Promise.all([client.close(), other.close()]);
