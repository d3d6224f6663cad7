// worker.cjs SOCKET SLOTS: a BullMQ worker whose jobs do nothing.
const { Worker } = require("bullmq");

const [path, slots] = process.argv.slice(2);
const options = { connection: { path }, concurrency: Number(slots) };
new Worker("bench", async () => "ok", options).waitUntilReady().then(() => console.log("ready"));
process.on("SIGTERM", () => process.exit(0));
