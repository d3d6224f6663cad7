// producer.cjs PEER SOCKET: for each line "WINDOWS JOBS" on stdin, sends WINDOWS times JOBS jobs,
// and prints the milliseconds from the start until each window's last result. Every job must have
// exactly one good result: anything else ends it with an error.
const assert = require("node:assert");
const readline = require("node:readline");
const { Queue, QueueEvents } = require("bullmq");
const Redis = require("ioredis");
const { Packr } = require("msgpackr");

const BATCH = 100;
const IN_FLIGHT = 1000;
const PROGRAM = { language: "python", code: "pass" };

// A peer reports each result to `hear`, and returns a function that sends a batch of ids.
const PEERS = {
  async sandpool(path, hear) {
    const [writer, reader] = [new Redis({ path }), new Redis({ path })];
    const packr = new Packr({ useRecords: false });
    const accepted = new Set();
    async function listen() {
      for (let cursor = "0"; ; ) {
        const from = ["STREAMS", "sandpool:reply:bench", cursor];
        const [[, entries]] = await reader.xreadBuffer("BLOCK", 0, ...from);
        for (const [entry, fields] of entries) {
          const event = packr.unpack(fields[3]);
          if (event.type === "accepted") accepted.add(event.id);
          else hear(event.id, accepted.delete(event.id) ? event.status : "never accepted");
          cursor = entry;
        }
      }
    }
    listen();
    return (ids) => {
      const pipeline = writer.pipeline();
      for (const id of ids) {
        const job = { v: 1, id, op: "run", conversation: id, reply_to: "bench", ...PROGRAM };
        pipeline.xadd("sandpool:jobs", "*", "job", packr.pack(job));
      }
      return pipeline.exec();
    };
  },

  async bullmq(path, hear) {
    const queue = new Queue("bench", { connection: { path } });
    const events = new QueueEvents("bench", { connection: { path }, lastEventId: "0" });
    events.on("completed", ({ jobId, returnvalue }) => hear(jobId, returnvalue));
    events.on("failed", ({ jobId, failedReason }) => hear(jobId, failedReason));
    await events.waitUntilReady();
    const options = (jobId) => ({ jobId, removeOnComplete: true });
    const job = (id) => ({ name: "run", data: PROGRAM, opts: options(id) });
    return (ids) => queue.addBulk(ids.map(job));
  },
};

async function main(peer, path) {
  const open = new Set();
  let [serial, wake, tally] = [0, () => {}, () => {}];
  const send = await PEERS[peer](path, (id, status) => {
    assert(open.delete(id), `${id} has a result that was not awaited`);
    assert.equal(status, "ok");
    tally();
    wake();
  });
  const drainTo = (most) =>
    new Promise((resolve) => {
      wake = () => open.size <= most && resolve();
      wake();
    });

  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [windows, jobs] = line.split(" ").map(Number);
    const [started, ends] = [performance.now(), []];
    let results = 0;
    tally = () => ++results % jobs === 0 && ends.push(performance.now() - started);
    for (let left = windows * jobs; left > 0; left -= BATCH) {
      await drainTo(IN_FLIGHT - BATCH);
      const ids = Array.from({ length: Math.min(left, BATCH) }, () => `job-${serial++}`);
      ids.forEach((id) => open.add(id));
      await send(ids);
    }
    await drainTo(0);
    console.log(ends.join(" "));
  }
  process.exit(0);
}

main(...process.argv.slice(2));
