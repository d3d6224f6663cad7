"""A Node that was started before its job behaves as one that is started for it."""

import os
import signal
import time
from pathlib import Path

import pytest

from support import changes, host, outcome, wait_until
from support.held import HeldRun
from support.idle import wait_until_idle

NAMESPACES = {"isolation": "namespaces"}
HAS_WAITED = "console.log(require('fs').readFileSync('/proc/self/cmdline').includes('parked.cjs'))"
FILES = {
    "package.json": '{"name": "own", "imports": {"#tax": "./tax.js"}}',
    "tax.js": "exports.rate = 19",
    "own/node_modules/xlsx/index.js": "exports.version = 'own'",
    "own/main.js": "console.log(require('xlsx').version, process.argv, process.cwd())",
    "broken/package.json": "{",
    # Enough that the workspace is mounted, and not copied.
    "large.bin": bytes(600_000),
}
SURROUNDINGS = """
    const fs = require('fs'), v8 = require('v8'), { NODE_COLD, ...env } = process.env;
    console.log(fs.readFileSync(0, 'utf8'), require('#tax').rate);
    console.log(process.argv, process.execArgv, process.execPath, process.title, process.cwd());
    console.log(Object.entries(env).sort(), Reflect.ownKeys(globalThis), Object.keys(process));
    console.log(process.eventNames(), process.getActiveResourcesInfo(), process.umask());
    console.log(v8.getHeapStatistics().heap_size_limit, require('vm').runInNewContext('typeof gc'));
    console.log(String(new Date(0)), fs.readdirSync('/tmp'), fs.readdirSync('/run/job'));
    console.log(fs.readdirSync('.'), module.paths, new Error().stack);
    console.log(String(require('child_process').execSync('pwd; ls /proc/self/fd; echo $WORD')));
    console.log(Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 30_000);
    setImmediate(() => console.log('immediate'));
    Promise.resolve().then(() => console.log('promise'));
    process.nextTick(() => console.log('tick'));
    process.on('exit', () => console.error(process.stdout.bytesWritten));
    process.exitCode = 3;
"""
WORKBOOK = """
    import * as XLSX from 'xlsx';
    console.log(Object.keys(XLSX), XLSX.SSF.get_table(), XLSX.default === require('xlsx'));
    const book = XLSX.utils.book_new();
    XLSX.utils.book_append_sheet(book, XLSX.utils.aoa_to_sheet([['Maß', 1.5, new Date(0)]]));
    XLSX.writeFile(book, 'a.xlsx');
    console.log(require('crypto').hash('sha1', require('fs').readFileSync('a.xlsx')));
    for await (const line of require('readline').createInterface(process.stdin)) console.log(line);
    XLSX.utils.book_append_sheet(book, {}, 'Sheet1');
"""
THREAD = """
    const { Worker, isMainThread } = require('worker_threads');
    if (!isMainThread) require('fs').writeSync(1, process.env.WORD + process.cwd());
    else new Worker(__filename).on('exit', () => process.kill(process.pid, 'SIGTERM'));
"""
GIVEN = {"stdin": "one\ntwo", "args": ["a=b", "--help", "é", ""], "env": {"WORD": "x=é"}}
NONZERO = ("error", "nonzero_exit")
JOBS = {
    "surroundings": (NONZERO, GIVEN | {"code": SURROUNDINGS}),
    "workbook": (NONZERO, GIVEN | {"code": WORKBOOK}),
    "own-package": (("ok", None), {"path": "own/main.js", "cwd": "own"}),
    "broken-package": (NONZERO, {"code": "console.log(1)", "cwd": "broken"}),
    "thread-and-signal": (("error", "signal"), GIVEN | {"code": THREAD}),
    "syntax": (("error", "compile_error"), {"code": "let = = 1"}),
    "endless-await": (NONZERO, {"code": "await new Promise(() => {})"}),
    "typescript": (NONZERO, {"language": "ts", "code": "let n: number = 1;\nthrow Error(`${n}`)"}),
}


@pytest.fixture(scope="module")
def own_pool(make_module_pool):
    return make_module_pool(NAMESPACES)


def find_node(pool):
    nodes = (pid for pid in host.descendants(pool.pid) if "parked.cjs" in host.command_line(pid))
    return next((pid for pid in nodes if host.status(pid).get("Name") == "node"), None)


def waiting_node(pool, memory_mb=512):
    wait_until_idle(pool)
    if f"-size={memory_mb} " not in host.command_line(find_node(pool)):
        pool.conversation().output("0", "js", limits={"memory_mb": memory_mb})
        wait_until_idle(pool)
    return find_node(pool)


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


@pytest.mark.parametrize("name", JOBS)
def test_it_does_what_a_new_one_does(own_pool, name):
    expected, fields = JOBS[name]

    def run(env):
        chat = own_pool.conversation()
        chat.upload(FILES)
        job = {"language": "js"} | fields | {"env": fields.get("env", {}) | env}
        result = chat.call("run", **job)
        seen = {key: result[key] for key in ("stdout", "stderr", "exit_code", "signal", "value")}
        if name == "broken-package":
            seen["stderr"] = "Error parsing /sandbox/broken/package.json" in seen["stderr"]
        return outcome(result), changes(result), seen.pop("stdout").splitlines(), seen

    node = waiting_node(own_pool)
    cold = run({"NODE_COLD": "1"})
    assert not host.has_ended(node)
    assert run({}) == cold
    assert host.has_ended(node)
    assert cold[0] == expected


def test_chance_and_clocks_begin_with_the_run(own_pool):
    code = HAS_WAITED + "; console.log(Math.random(), performance.now(), process.uptime() * 1000)"
    draws = set()
    for _ in range(2):
        waiting_node(own_pool)
        result = own_pool.conversation().run(code, "js")
        has_waited, draw, *clocks = result["stdout"].split()
        assert has_waited == "true"
        assert all(float(clock) < result["usage"]["run_ms"] + 200 for clock in clocks)
        assert result["usage"]["cpu_ms"] <= result["usage"]["run_ms"] + 1
        draws.add(draw)
    assert len(draws) == 2


def test_its_heap_fits_the_limit_of_the_run(own_pool):
    chat = own_pool.conversation()
    code = HAS_WAITED + "; console.log(require('v8').getHeapStatistics().heap_size_limit >> 20)"
    waiting_node(own_pool)
    assert chat.output(code, "js", limits={"memory_mb": 100}).split()[0] == "false"
    has_waited, heap_mb = chat.output(code, "js", limits={"memory_mb": 256}).split()
    assert has_waited == "false"
    waiting_node(own_pool, 256)
    code += "; const all = []; for (;;) all.push({ n: all.length })"
    result = chat.run(code, "js", limits={"memory_mb": 256})
    assert (result["stdout"].split(), outcome(result)[1]) == (["true", heap_mb], "out_of_memory")


def test_it_does_not_load_during_a_job_and_its_death_fails_none(make_pool):
    pool = make_pool(NAMESPACES)
    chat = pool.conversation()
    wait_until_idle(pool)
    assert not find_node(pool)
    assert chat.output(HAS_WAITED, "js") == "false\n"
    node = wait_until(lambda: find_node(pool), "a Node to start")
    with HeldRun(pool, chat):
        before = cpu_ticks(node)
        time.sleep(0.3)
        assert cpu_ticks(node) - before <= 1
    assert waiting_node(pool) == node
    os.kill(node, signal.SIGKILL)
    wait_until(lambda: host.has_ended(node), "the Node to end")
    assert chat.output(HAS_WAITED, "js") == "false\n"
    wait_until(lambda: "worker.no_standby" in pool.logs(), "the worker to report it")


def test_one_that_goes_unused_is_ended(make_pool):
    pool = make_pool(NAMESPACES | {"standby_s": 1})
    pool.conversation().output("0", "js")
    node = wait_until(lambda: find_node(pool), "a Node to start")
    wait_until(lambda: host.has_ended(node), "the Node to end", 60)
    wait_until_idle(pool)
    assert not find_node(pool)
    assert "worker.no_standby" not in pool.logs()
