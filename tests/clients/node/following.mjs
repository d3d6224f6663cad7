// Follows a job, or sends one under a given id, and prints all that it learns as JSON.
import { Client, SandpoolError } from "sandpool";

const { url, conversation, tenant, user, id, code, cancel } = JSON.parse(process.argv[2]);
const chat = new Client(url).conversation(conversation, { tenant, user });
const seen = { output: "" };
try {
  const job = code ? await chat.start(code, { language: "shell", id }) : chat.job(id);
  if (cancel) await job.cancel();
  for await (const { text } of job) seen.output += text;
  seen.ends = (await job.result()).status;
} catch (error) {
  if (!(error instanceof SandpoolError)) throw error;
  seen.ends = error.code;
}
console.log(JSON.stringify(seen));
