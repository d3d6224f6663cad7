// `node cases.mjs NAME ARGUMENT...` runs one case, and prints what it returns as JSON. No case
// needs to close its client, which shows that an idle one lets the process end.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import * as sandpool from "sandpool";
import { fromJson, toJson } from "./json.mjs";

const { Client, Rejected, Unavailable } = sandpool;
const SHELL = { language: "shell" };
const chatOn = (url, options) => new Client(url, options).conversation(randomUUID());

const CASES = {
  encode: (jobs) => fromJson(jobs).map((job) => sandpool.encodeJob(job).toString("hex")),
  decode: (events) => fromJson(events).map((hex) => sandpool.decodeEvent(Buffer.from(hex, "hex"))),
  tools: () => ({ openai: sandpool.tools.openai(), anthropic: sandpool.tools.anthropic() }),

  async refusals(url, name, jobs) {
    const client = new Client(url);
    const errors = [];
    for (const { op, conversation, ...fields } of fromJson(jobs)) {
      const send = async () =>
        client.conversation(conversation === "c1" ? name : conversation).call(op, fields);
      const error = await send().catch((thrown) => thrown);
      assert.ok(error instanceof Rejected, inspect(error));
      errors.push({ code: error.code, message: error.message });
    }
    return errors;
  },

  async dispatch(url, tenant, calls) {
    const chat = chatOn(url, { tenant });
    const results = [];
    for (const [name, args] of JSON.parse(calls)) results.push(await chat.dispatch(name, args));
    return results;
  },

  async files(url) {
    const chat = chatOn(url);
    const folder = mkdtempSync("files-");
    const [source, copy] = [`${folder}/big.bin`, `${folder}/copy`];
    const data = randomBytes(2_500_000);
    writeFileSync(source, data);
    await chat.upload([source]);
    await chat.upload({ empty: Buffer.alloc(0) });
    assert.equal((await chat.download("empty")).length, 0);
    const range = { offset: 5, length: 25, pieceBytes: 10, id: "same" };
    assert.deepEqual(await chat.download("big.bin", range), data.subarray(5, 30));
    await chat.downloadTo("big.bin", copy);
    await assert.rejects(chat.downloadTo("none", copy), { name: "Rejected", code: "not_found" });
    assert.ok(data.equals(readFileSync(copy)));
    assert.deepEqual(readdirSync(folder), ["big.bin", "copy"]);

    const pieces = [];
    for await (const piece of chat.pieces("big.bin")) {
      pieces.push(piece);
      await chat.write("big.bin", "replaced meanwhile");
    }
    assert.equal(pieces.length, 3);
    assert.ok(data.equals(Buffer.concat(pieces)));
  },

  async options(url) {
    const client = new Client(url, { tenant: randomUUID() });
    const chat = client.conversation(randomUUID());
    const limits = { timeoutMs: 50 };
    const run = await chat.run("sleep 600", { ...SHELL, limits, maxWaitMs: 60000, trace: "t" });
    assert.deepEqual([run.status, run.warnings, run.trace], ["timeout", [], "t"]);
    assert.deepEqual(
      (await client.conversations()).map((each) => each.conversation),
      [chat.id],
    );
    assert.ok((await chat.skillList()).some((skill) => skill.name === "xlsx"));
    await assert.rejects(client.conversation(chat.id, { tenant: "b" }).list(), {
      code: "forbidden",
    });
  },

  async mistakes(url) {
    for (const bad of [
      "http://x",
      "redis://",
      "redis://x/y",
      "redis://x:0",
      "redis+sentinel://x",
    ]) {
      assert.throws(() => new Client(bad), /invalid Redis URL/);
    }
    assert.throws(() => new Client(undefined), /needs a Redis URL/);
    assert.throws(() => new Client(url).conversation("a b"), /conversation must be/);
    await assert.rejects(chatOn(url).list({ id: ".x" }), Rejected);
    await assert.rejects(
      chatOn(url).write("a", () => 1),
      /cannot be encoded/,
    );
    await assert.rejects(chatOn(url, { patienceMs: 200 }).job("none").result(), /never sent/);
    await assert.rejects(chatOn(`${url}.absent`, { patienceMs: 200 }).list(), /ENOENT/);
  },

  async closing(url) {
    const client = new Client(url);
    const chat = client.conversation(randomUUID());
    const job = await chat.start("sleep 600", SHELL);
    await client.close();
    await assert.rejects(job.result(), { name: "Unavailable", jobId: job.id });
    await assert.rejects(chat.list(), /closed/);
    assert.ok(await new Client(url).conversation(chat.id).job(job.id).cancel());
  },

  async pickupAfterRejection(url) {
    const chat = chatOn(url);
    await assert.rejects(chat.run(null, { path: "a.sh", id: "j" }), Rejected);
    await assert.rejects(chat.job("j").result(), Rejected);
    await chat.write("a.sh", "echo hi");
    await chat.start(null, { path: "a.sh", id: "j" });
    assert.equal((await chat.job("j").result()).stdout, "hi\n");
  },

  // Each reader is held up by a stream that stays empty. A call that had to wait for one of them
  // would take a blocking read of its own, so these calls would need as many as there are calls.
  async newcomers(url) {
    const client = new Client(url);
    const blockers = [];
    for (const name of ["a", "b"]) {
      blockers.push(
        client
          .conversation(name)
          .job("never")
          .result()
          .catch(() => null),
      );
      await sleep(30);
    }
    for (let count = 0; count < 20; count++) await client.conversation(randomUUID()).list();
    await client.close();
    await Promise.all(blockers);
  },

  async overloaded(url) {
    const client = new Client(url);
    const chat = client.conversation("full");
    const blocker = await chat.start("echo up; sleep 600", SHELL);
    await blocker[Symbol.asyncIterator]().next();
    const later = await chat.start("echo later", SHELL);
    const unwanted = await chat.start("touch unwanted", SHELL);
    const hasty = new Client(url, { patienceMs: 1000 }).conversation("full");
    await assert.rejects(hasty.run("true", SHELL), { name: "Rejected", code: "overloaded" });
    assert.ok(await unwanted.cancel());
    assert.ok(await blocker.cancel());
    assert.equal((await later.result()).stdout, "later\n");
    assert.equal((await unwanted.result()).status, "cancelled");
    assert.deepEqual(await chat.list(), []);
  },

  async sharded(first, second) {
    const client = new Client([first, second]);
    const names = Array.from({ length: 12 }, (_, index) => `shard-${index}`);
    await Promise.all(
      names.map((name) => client.conversation(name, { tenant: "s" }).write("a", "")),
    );
    return (await client.conversations({ tenant: "s" })).map((each) => each.conversation);
  },

  async unserved(url, ...files) {
    const [ca, cert, key] = files.map((file) => readFileSync(file));
    const chat = chatOn(url, { patienceMs: 300, tls: { ca, cert, key } });
    const error = await chat.list().catch((thrown) => thrown);
    assert.ok(error instanceof Unavailable);
    return inspect(error, { depth: null });
  },

  // The test breaks the connections after `ready`, and then closes stdin.
  async interrupted(url) {
    const chat = chatOn(url, { silenceMs: 1000 });
    await chat.write("log", "a\n");
    console.log("ready");
    await once(process.stdin.resume(), "end");
    const job = await chat.start("echo b >> log; sleep 1.2; cat log", SHELL);
    return (await job.result()).stdout;
  },
};

const [name, ...words] = process.argv.slice(2);
console.log(toJson((await CASES[name](...words)) ?? "passed"));
