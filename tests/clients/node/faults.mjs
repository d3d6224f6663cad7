// Makes the calls of a scenario in faults.json, and prints how each ended as a JSON list.
import { Client, SandpoolError } from "sandpool";

const { url, name, patience, silence, calls, code, bytes } = JSON.parse(process.argv[2]);
const times = { patienceMs: patience * 1000, silenceMs: silence * 1000 };
const chat = new Client(url, { tenant: name, ...times }).conversation(name);

const CALLS = {
  append: () => chat.run(code, { language: "shell" }),
  large_job: () => chat.run(code, { language: "shell", stdin: Buffer.alloc(bytes) }),
  large_result: () => chat.download("large"),
};

const endings = [];
for (const call of calls) {
  try {
    endings.push({ ends: (await CALLS[call]()).status ?? "ok" });
  } catch (error) {
    if (!(error instanceof SandpoolError)) throw error;
    endings.push({ ends: error.reason ?? error.code, message: error.message });
  }
}
console.log(JSON.stringify(endings));
