// Makes the calls of a scenario in faults.json, and prints how each ended as a JSON list.
import { readdirSync } from "node:fs";
import { Client, SandpoolError } from "sandpool";

const { url, name, patience, silence, calls, code, bytes, folder } = JSON.parse(process.argv[2]);
const times = { patienceMs: patience * 1000, silenceMs: silence * 1000 };
const chat = new Client(url, { tenant: name, ...times }).conversation(name);
const interruption = new AbortController();
const { signal } = interruption;
process.once("SIGINT", () => interruption.abort());

const CALLS = {
  append: () => chat.run(code, { language: "shell" }),
  large_job: () => chat.run(code, { language: "shell", stdin: Buffer.alloc(bytes) }),
  large_result: () => chat.download("large"),
  upload: () => chat.upload(readdirSync(`${folder}/out`).sort().map((each) => `${folder}/out/${each}`), { signal }),
  download: () => chat.downloadTo("large", `${folder}/in/large`, { signal }),
};

const endings = [];
for (const call of calls) {
  try {
    endings.push({ ends: (await CALLS[call]())?.status ?? "ok" });
  } catch (error) {
    if (error === signal.reason) endings.push({ ends: "interrupted" });
    else if (!(error instanceof SandpoolError)) throw error;
    else endings.push({ ends: error.reason ?? error.code, message: error.message });
  }
}
console.log(JSON.stringify(endings));
