// node answer.mjs MODULE URL CONVERSATION: prints what an example of the manual answers.
import { Client } from "sandpool";

const [example, url, name] = process.argv.slice(2);
const { answer } = await import(example);
const client = new Client(url);
console.log(await answer(client.conversation(name), "scripted", "What is in the picture?"));
await client.close();
