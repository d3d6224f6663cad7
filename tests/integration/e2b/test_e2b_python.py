"""E2B's own Python SDK, with nothing changed but its two URLs and its key."""

import asyncio
import base64
import datetime
import importlib
import io
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import pytest
from PIL import Image

from support import MB, unique, wait_until
from support.e2b import SDKS, install_sdks, sdk_variables
from support.gateway import KEYS

FOREVER = "import time; print('begun'); time.sleep(600)"


@pytest.fixture(scope="module")
def e2b(gateway):
    install_sdks()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("E2B_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, text in sdk_variables(gateway).items():
            patch.setenv(name, text)
        patch.syspath_prepend(SDKS / "python")
        modules = [importlib.import_module(name) for name in ("e2b", "e2b_code_interpreter")]
        yield SimpleNamespace(**vars(modules[0]) | vars(modules[1]))


@pytest.fixture
def sandbox(e2b):
    with e2b.Sandbox.create() as created:
        yield created


def stored(gateway, sandbox):
    """The pool's conversations that belong to a sandbox."""
    names = [f"e2b.{sandbox.sandbox_id}", f"e2b-record.{sandbox.sandbox_id}"]
    return [name for name in names if gateway.call(name, "history").json["history"]]


def seconds_left(sandbox):
    return (sandbox.get_info().end_at - datetime.datetime.now(datetime.UTC)).total_seconds()


def test_a_sandbox_is_created_described_connected_to_and_killed(e2b, gateway):
    sandbox = e2b.Sandbox.create(timeout=1000, metadata={"owner": "Zoë"}, memory_mb=256)
    info = sandbox.get_info()
    assert (info.sandbox_id, info.metadata) == (sandbox.sandbox_id, {"owner": "Zoë"})
    assert (info.state, info.memory_mb) == (e2b.SandboxState.RUNNING, 256)
    assert round((info.end_at - info.started_at).total_seconds()) == 1000
    sandbox.files.write("a.txt", "kept")

    again = e2b.Sandbox.connect(sandbox.sandbox_id, timeout=10)
    assert (again.files.read("a.txt"), again.is_running()) == ("kept", True)
    assert again.get_info().end_at == info.end_at
    e2b.Sandbox.connect(sandbox.sandbox_id, timeout=5000)
    assert 4500 < seconds_left(sandbox) <= 5000
    assert gateway.call(f"e2b.{sandbox.sandbox_id}", "list").json["ttl_s"] > 5000
    sandbox.set_timeout(600)
    assert 100 < seconds_left(sandbox) <= 600

    assert (sandbox.kill(), sandbox.kill(), again.is_running()) == (True, False, False)
    with pytest.raises(e2b.SandboxNotFoundException):
        e2b.Sandbox.connect(sandbox.sandbox_id)
    for call in (again.files.read, again.files.exists, again.commands.run):
        with pytest.raises(e2b.SandboxNotRunningException):
            call("a.txt")
    with pytest.raises(e2b.TimeoutException, match="was not found"):
        again.run_code("1")
    assert stored(gateway, sandbox) == []


def test_a_sandbox_ends_on_time_however_busy_it_is(e2b, gateway, sandbox):
    sandbox.files.write("a.txt", "secret")
    sandbox.set_timeout(1)
    wait_until(lambda: not sandbox.is_running(), "the sandbox to end")
    wait_until(lambda: not stored(gateway, sandbox), "its files to be erased")
    with pytest.raises(e2b.SandboxNotFoundException):
        sandbox.set_timeout(100)


def test_a_creation_that_is_repeated_gives_the_same_sandbox(e2b):
    key = unique("once")
    first, second = (e2b.Sandbox.create(idempotency_key=key) for _ in range(2))
    foreign = e2b.Sandbox.create(idempotency_key=key, api_key=KEYS["globex"])
    assert first.sandbox_id == second.sandbox_id != foreign.sandbox_id


def test_sandboxes_are_listed_by_metadata_and_in_pages(e2b):
    mark = {unique("a b&c"): "é=+%41 /"}
    made = [e2b.Sandbox.create(metadata=mark | {"n": str(n)}) for n in range(4)]
    e2b.Sandbox.create(metadata=mark, api_key=KEYS["globex"])
    made[1].kill()

    def pages(order=None, metadata=mark, **query):
        pager = e2b.Sandbox.list(e2b.SandboxQuery(metadata=metadata, **query), 2, order=order)
        found = []
        while pager.has_next:
            found.append([int(info.metadata["n"]) for info in pager.next_items()])
        return found

    assert pages() == [[3, 2], [0]]
    assert pages("asc") == [[0, 2], [3]]
    assert pages(metadata=mark | {"n": "2"}) == [[2]]
    assert pages(started_after=made[2].get_info().started_at) == [[3, 2]]
    assert pages(state=[e2b.SandboxState.PAUSED]) == pages(template="base") == [[]]


def test_variables_last_through_an_error_and_a_reconnection(e2b, sandbox):
    assert sandbox.run_code("x = 1").results == []
    errors = []
    failed = sandbox.run_code("x += 1; print('before'); 1 / 0", on_error=errors.append)
    assert errors == [failed.error]
    assert (failed.error.name, failed.error.value) == ("ZeroDivisionError", "division by zero")
    assert "1 / 0" in failed.error.traceback
    assert (failed.logs.stdout, failed.logs.stderr) == (["before\n"], [])
    unfinished = sandbox.run_code("def f(:")
    assert (unfinished.error.name, unfinished.logs.stderr) == ("SyntaxError", [])
    assert e2b.Sandbox.connect(sandbox.sandbox_id).run_code("x + 1").text == "3"
    assert sandbox.run_code("'text'").text == "text"
    assert sandbox.run_code("raise SystemExit(3)").error.name == "ExitError"


def test_any_text_is_printed_whole(sandbox):
    text = 'a\u2028b\x85\x1e\x00"\\ é \U0001f600\n\n'
    code = f"import sys; print({text!r}, end=''); print('w', file=sys.stderr); print('x' * 50000)"
    logs = sandbox.run_code(code).logs
    assert ("".join(logs.stdout), logs.stderr) == (text + "x" * 50000 + "\n", ["w\n"])


def test_a_caught_traceback_stays_on_stderr(sandbox):
    code = "import traceback\ntry: {}['a']\nexcept KeyError: traceback.print_exc()\n1 / 0"
    printed = "".join(sandbox.run_code(code).logs.stderr)
    assert printed.endswith("KeyError: 'a'\n")
    assert "ZeroDivisionError" not in printed


def test_a_notebooks_habits_work(sandbox):
    assert sandbox.run_code("!pwd").logs.stdout == ["/home/user\n"]
    assert sandbox.run_code("\n    y = 2\n    y * 2\n    ").text == "4"
    code = """
class Formula:
    def _repr_latex_(self): return "$x$"
    def _repr_markdown_(self): return "*x*"
display(Formula())
{"third": 1 / 3, "list": [1, None]}
"""
    shown, value = sandbox.run_code(code).results
    assert (shown.latex, shown.markdown, shown.is_main_result) == ("$x$", "*x*", False)
    assert (value.json, value.is_main_result) == ({"third": 1 / 3, "list": [1, None]}, True)


@pytest.mark.slow
def test_figures_pictures_and_tables_are_results(sandbox):
    code = """
import matplotlib.pyplot as plt, pandas as pd
from PIL import Image
plt.figure(figsize=(1, 1)); plt.plot([1, 2]); plt.show()
display(Image.new("RGB", (3, 2)))
pd.DataFrame({"a": [1, 2], "é": [0.5, None]})
"""
    seen = []
    figure, picture, table = sandbox.run_code(code, on_result=seen.append).results
    assert seen == [figure, picture, table]
    assert Image.open(io.BytesIO(base64.b64decode(figure.png))).format == "PNG"
    assert Image.open(io.BytesIO(base64.b64decode(picture.png))).size == (3, 2)
    assert (table.data, table.is_main_result) == ({"a": [1, 2], "é": [0.5, None]}, True)
    assert "<table" in table.html


def test_contexts_keep_their_own_variables_and_folder(e2b, sandbox):
    first, second = sandbox.create_code_context(), sandbox.create_code_context(cwd="/home/user/w")
    listed = [(each.id, each.language, each.cwd) for each in sandbox.list_code_contexts()]
    assert listed == [
        ("default", "python", "/home/user"),
        (first.id, "python", "/home/user"),
        (second.id, "python", "/home/user/w"),
    ]
    sandbox.run_code("x = 1", context=first)
    assert sandbox.run_code("x = 2; import os; os.getcwd()", context=second).text == second.cwd
    assert sandbox.run_code("x").error.name == "NameError"
    sandbox.restart_code_context(second)
    assert sandbox.run_code("x", context=second).error.name == "NameError"
    assert sandbox.run_code("x", context=first).text == "1"
    sandbox.remove_code_context(first)
    assert [each.id for each in sandbox.list_code_contexts()] == ["default", second.id]
    for call in (sandbox.remove_code_context, sandbox.restart_code_context):
        with pytest.raises(e2b.NotFoundException):
            call(first)
    with pytest.raises(e2b.NotFoundException):
        sandbox.run_code("x", context=first)


def test_the_environment_is_the_sandboxs_and_then_the_calls(e2b):
    with e2b.Sandbox.create(envs={"A": "1", "B": "2"}) as sandbox:
        code = "import os; os.environ['A'] + os.environ['B']"
        assert sandbox.run_code(code, envs={"B": "é"}).text == "1é"
        assert sandbox.run_code(code).text == "12"
        assert sandbox.commands.run("echo $A$B", envs={"A": "3"}).stdout == "32\n"
    with pytest.raises(e2b.SandboxException, match="no-name"):
        e2b.Sandbox.create(envs={"no-name": "1"})


def test_other_languages_run_but_keep_no_variables(e2b, sandbox):
    assert sandbox.run_code("x=1; echo $x", language="bash").logs.stdout == ["1\n"]
    error = sandbox.run_code("console.log(x)", language="js").error
    assert "variables last only in Python" in error.value
    assert "x is not defined" in error.traceback
    with pytest.raises(e2b.SandboxException, match="cobol"):
        sandbox.run_code("1", language="cobol")


def test_output_is_live_and_hanging_up_stops_the_code(gateway, sandbox):
    def hang_up(message):
        assert message.line == "unfinished"
        assert abs(message.timestamp / 1e9 - time.time()) < 300
        raise InterruptedError

    sandbox.run_code("x = 1")
    with pytest.raises(InterruptedError):
        code = "import time; x = 2; print('unfinished', end=''); time.sleep(600)"
        sandbox.run_code(code, on_stdout=hang_up)
    assert sandbox.run_code("x").text == "1"
    history = gateway.call(f"e2b.{sandbox.sandbox_id}", "history").json["history"]
    assert [entry["status"] for entry in history[-2:]] == ["cancelled", "ok"]


def test_the_clients_time_limit_stops_the_code(e2b, sandbox):
    with pytest.raises(e2b.TimeoutException, match="timed out"):
        sandbox.run_code(FOREVER, timeout=1)
    assert sandbox.commands.run("echo free").stdout == "free\n"


@pytest.mark.parametrize("ending", ["kill", "timeout"])
def test_the_end_of_a_sandbox_stops_its_code(e2b, gateway, sandbox, ending):
    begun = Event()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(sandbox.run_code, FOREVER, on_stdout=lambda _: begun.set())
        assert begun.wait(60)
        assert sandbox.is_running()
        sandbox.kill() if ending == "kill" else sandbox.set_timeout(0)
        with pytest.raises(e2b.TimeoutException, match="killed while"):
            running.result()
    wait_until(lambda: not stored(gateway, sandbox), "its conversations to be erased")


def test_files_are_written_read_and_seen_by_code(e2b, sandbox):
    files, large = sandbox.files, os.urandom(3 * MB)
    written = files.write("/home/user/in/large.bin", io.BytesIO(large))
    assert (written.name, written.path) == ("large.bin", "/home/user/in/large.bin")
    assert files.read("in/large.bin", format="bytes") == large
    assert b"".join(files.read("~/in/large.bin", format="stream")) == large
    names = ['a/b/März "1" + 100%.txt', "empty"]
    several = files.write_files([{"path": names[0], "data": "é"}, {"path": names[1], "data": ""}])
    assert [each.path for each in several] == [f"/home/user/{name}" for name in names]
    assert [files.read(name) for name in names] == ["é", ""]
    sandbox.run_code(f"open('out.txt', 'w').write(open({names[0]!r}).read() * 2)")
    assert files.read("out.txt") == "éé"
    with pytest.raises(e2b.FileNotFoundException):
        files.read("absent")
    with pytest.raises(e2b.InvalidArgumentException, match="only beneath /home/user"):
        files.write_files([{"path": "lost", "data": "1"}, {"path": "/tmp/a", "data": "2"}])
    assert not files.exists("lost")


def test_files_are_described_listed_moved_and_removed(e2b, sandbox):
    files = sandbox.files
    assert [files.make_dir(path) for path in ("d/e", "d/e", "/home/user")] == [True, False, False]
    files.write("d/e/f.txt", "abc")
    files.write("g.txt", "")
    info = files.get_info("d/e/f.txt")
    assert (info.name, info.type, info.size) == ("f.txt", e2b.FileType.FILE, 3)
    assert abs(info.modified_time.timestamp() - time.time()) < 300
    assert [each.name for each in files.list("/home/user")] == ["d", "g.txt"]
    assert [(each.path, each.type) for each in files.list("d", depth=2)] == [
        ("/home/user/d/e", e2b.FileType.DIR),
        ("/home/user/d/e/f.txt", e2b.FileType.FILE),
    ]
    for call in (files.make_dir, files.list):
        with pytest.raises(e2b.InvalidArgumentException):
            call("g.txt")
    assert files.rename("d/e/f.txt", "g.txt").size == 3
    files.remove("d")
    files.remove("d")
    assert (files.exists("d"), files.exists("g.txt"), files.exists(".")) == (False, True, True)
    with pytest.raises(e2b.FileNotFoundException):
        files.rename("d", "e")


def test_a_command_streams_and_tells_how_it_ended(e2b, sandbox):
    sandbox.files.make_dir("w")
    out, err = [], []
    done = sandbox.commands.run(
        "pwd; echo é >&2; echo 1 >f", cwd="w", on_stdout=out.append, on_stderr=err.append
    )
    assert (done.stdout, done.stderr, done.exit_code) == ("/home/user/w\n", "é\n", 0)
    assert ("".join(out), "".join(err), sandbox.files.read("w/f")) == (done.stdout, "é\n", "1\n")
    assert sandbox.commands.run("a 'b'", shell=["printf", "%s|", "$c"]).stdout == "$c|a 'b'|"
    for text, code in (("echo no; exit 3", 3), ("echo no; kill -9 $$", 137)):
        with pytest.raises(e2b.CommandExitException) as failure:
            sandbox.commands.run(text)
        assert (failure.value.exit_code, failure.value.stdout) == (code, "no\n")
    with pytest.raises(e2b.TimeoutException):
        sandbox.commands.run("sleep 600", timeout=1)
    with pytest.raises(e2b.NotFoundException, match="absent"):
        sandbox.commands.run("true", cwd="absent")


def test_what_is_left_out_of_a_command_is_said(sandbox):
    done = sandbox.commands.run("ln -s a link; head -c 1100000 /dev/zero | tr '\\0' x")
    assert done.stdout == "x" * 1000000
    assert "stdout was too long" in done.stderr
    assert "link was not kept" in done.stderr


def test_a_command_in_the_background_has_the_next_call_refused(e2b, sandbox):
    handle = sandbox.commands.run("sleep 600", background=True)
    for call in (sandbox.run_code, sandbox.commands.run, sandbox.files.read, sandbox.files.exists):
        with pytest.raises(e2b.SandboxException, match="background commands are not supported"):
            call("true")
    assert (sandbox.commands.kill(handle.pid ^ 1), handle.kill()) == (False, True)
    assert sandbox.commands.run("echo free").stdout == "free\n"
    with pytest.raises(e2b.CommandExitException):
        handle.wait()


def test_what_we_lack_is_refused_in_words(e2b, sandbox):
    create, commands = e2b.Sandbox.create, sandbox.commands
    calls = [
        ("template", lambda: create("my-template")),
        ("internet", lambda: create(allow_internet_access=True)),
        ("internet", lambda: create(network={"allow_out": ["192.0.2.1"]})),
        ("ports", lambda: create(network={"allow_public_traffic": True})),
        ("pausing", lambda: create(lifecycle={"on_timeout": "pause"})),
        ("volumes", lambda: create(volume_mounts={"/data": "shared"})),
        ("CPUs", lambda: create(cpu_count=4)),
        ("pausing", sandbox.pause),
        ("snapshots", sandbox.create_snapshot),
        ("forks", sandbox.fork),
        ("metrics", sandbox.get_metrics),
        ("other languages", lambda: sandbox.create_code_context(language="javascript")),
        ("watching", lambda: sandbox.files.watch_dir(".")),
        ("terminals", lambda: sandbox.pty.create(e2b.PtySize(24, 80))),
        ("live input", lambda: commands.run("cat", stdin=True)),
        ("live input", lambda: commands.send_stdin(1, "a")),
        ("root", lambda: commands.run("id", user="root")),
        ("background", commands.list),
        ("background", lambda: commands.connect(1)),
    ]
    for words, call in calls:
        with pytest.raises(e2b.SandboxException, match=f"(?=.*{words}).*not supported"):
            call()
    assert commands.run("echo 1", user="user").stdout == "1\n"
    assert create("base", allow_internet_access=False).kill()


def test_the_asynchronous_sdk_may_send_several_calls_at_once(e2b):
    async def work():
        async with await e2b.AsyncSandbox.create() as sandbox:
            await sandbox.run_code("n = []")
            code = [sandbox.run_code(f"n.append({n})") for n in range(3)]
            writes = [sandbox.files.write(f"{n}.txt", str(n)) for n in range(3)]
            await asyncio.gather(*code, *writes)
            listed = await sandbox.commands.run("cat *.txt")
            return listed.stdout, json.loads((await sandbox.run_code("sorted(n)")).text)

    assert asyncio.run(work()) == ("012", [0, 1, 2])
