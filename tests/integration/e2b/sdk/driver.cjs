// Runs E2B's JavaScript SDK. Each line on stdin names a scenario, and is answered with what it saw.
"use strict";

const readline = require("node:readline");

for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"])
  if (new URL(process.env[name]).hostname !== "127.0.0.1")
    throw new Error("the SDK must not leave this host");

const { Sandbox } = require("@e2b/code-interpreter");

const FOREVER = "import time; print('begun'); time.sleep(600)";

function failureOf(promise) {
  return promise.then(
    () => "it succeeded",
    (error) => `${error.name}: ${error.message}`,
  );
}

const scenarios = {
  async life() {
    const metadata = { "a b&c": `é=+% ${Math.random()}` };
    const made = [await Sandbox.create({ metadata }), await Sandbox.create({ metadata })];
    const pager = Sandbox.list({ query: { metadata }, limit: 1 });
    const listed = [];
    while (pager.hasNext) listed.push(...(await pager.nextItems()).map((info) => info.sandboxId));
    const again = await Sandbox.connect(made[0].sandboxId);
    await again.setTimeout(3_600_000);
    const { endAt } = await again.getInfo();
    const running = [await again.isRunning()];
    await made[0].kill();
    running.push(await again.isRunning());
    return {
      order: listed.map((id) => made.findIndex((each) => each.sandboxId === id)),
      hoursLeft: Math.round((endAt - Date.now()) / 3_600_000),
      running,
      connecting: await failureOf(Sandbox.connect(again.sandboxId)),
    };
  },

  async code(sandbox) {
    const printed = [];
    const onStdout = (message) => printed.push(message.line);
    const failed = await sandbox.runCode("x = 20; print('é\u2028😀'); 1 / 0", { onStdout });
    const code = "import os; from PIL import Image; display(Image.new('L', (1, 1))); x + int(os.environ['A'] + os.environ['B'])";
    const done = await sandbox.runCode(code, { envs: { B: "2" } });
    return {
      printed,
      error: [failed.error.name, failed.error.value],
      text: done.text,
      picture: Buffer.from(done.results[0].png, "base64").toString("latin1", 1, 4),
      shell: (await sandbox.runCode("echo $A", { language: "bash" })).logs.stdout,
    };
  },

  async contexts(sandbox) {
    const context = await sandbox.createCodeContext({ cwd: "/home/user/w" });
    const valueIn = async (options) => (await sandbox.runCode("globals().get('x', 0)", options)).text;
    await sandbox.runCode("x = 1", { context });
    const values = [await valueIn({ context }), await valueIn({})];
    await sandbox.restartCodeContext(context);
    values.push(await valueIn({ context }));
    const folders = (await sandbox.listCodeContexts()).map((each) => each.cwd);
    await sandbox.removeCodeContext(context);
    return { values, folders, left: (await sandbox.listCodeContexts()).length };
  },

  async stopping(sandbox) {
    const late = await failureOf(sandbox.runCode(FOREVER, { timeoutMs: 500 }));
    const killed = await failureOf(sandbox.runCode(FOREVER, { onStdout: () => sandbox.kill() }));
    return { late, killed };
  },

  async files({ files }) {
    const one = await files.write("d/März + 1.txt", "é");
    const bytes = new Uint8Array([0, 255, 13, 10]).buffer;
    await files.write([
      { path: "/home/user/d/e/b.bin", data: bytes },
      { path: "c.txt", data: "" },
    ]);
    const made = [await files.makeDir("f"), await files.makeDir("f")];
    await files.rename("c.txt", "f/c.txt");
    await files.remove("f");
    return {
      read: [await files.read(one.path), [...(await files.read("d/e/b.bin", { format: "bytes" }))]],
      listed: (await files.list(".", { depth: 2 })).map((each) => [each.path, each.type]),
      size: (await files.getInfo("d/e/b.bin")).size,
      made,
      exists: [await files.exists("d"), await files.exists("f/c.txt")],
      absent: await failureOf(files.read("absent")),
    };
  },

  async commands({ commands }) {
    const printed = [];
    const onStdout = (text) => printed.push(text);
    const done = await commands.run("echo $A$B; pwd >&2", { envs: { B: "é" }, onStdout });
    return {
      done: [done.stdout, done.stderr, done.exitCode, printed.join("")],
      code: await commands.run("exit 3").catch((error) => error.exitCode),
      late: await failureOf(commands.run("sleep 600", { timeoutMs: 1000 })),
    };
  },

  async refusals(sandbox) {
    const handle = await sandbox.commands.run("sleep 600", { background: true });
    const background = await failureOf(sandbox.runCode("1"));
    await handle.kill();
    await handle.wait().catch(() => {});
    return {
      background,
      terminals: await failureOf(sandbox.pty.create({ cols: 80, rows: 24, onData() {} })),
      watching: await failureOf(sandbox.files.watchDir(".", () => {})),
      pausing: await failureOf(sandbox.pause()),
      internet: await failureOf(Sandbox.create({ allowInternetAccess: true })),
      languages: await failureOf(sandbox.createCodeContext({ language: "r" })),
    };
  },
};

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const sandbox = await Sandbox.create({ envs: { A: "1" } });
    const seen = await scenarios[JSON.parse(line)](sandbox).catch((error) => error.stack);
    await sandbox.kill();
    console.log(JSON.stringify(seen));
  }
  process.exit();
}

main();
