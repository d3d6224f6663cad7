"""One pool with its store on ext4, started from a cgroup that it shares with a shell.

Warming a pool is slow here, so the tests share it, and the last one stops it.
"""

import os
import time

import machine
import pytest

from support import MB, Pool, changes, outcome, wait_until

FILES = {
    "sales.csv": "item,amount\nnut,12\nbolt,30\n",
    "tool.sh": "echo from the tool\n",
    "old/deep/a.txt": "a",
    "kept/b.txt": "b",
}
FILE_SYSTEM = "stat --file-system --format %T /sandbox"


@pytest.fixture(scope="module")
def before():
    return machine.snapshot()


@pytest.fixture(scope="module")
def pool(before, tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("local"), workers=2) as pool:
        yield pool


@pytest.fixture
def chat(pool):
    """A conversation whose next job must be unharmed by the test."""
    chat = pool.conversation()
    yield chat
    assert chat.output("print('unharmed')") == "unharmed\n"


@pytest.fixture(params=["small", "large"])
def workspace(pool, request):
    """A conversation with FILES. A small workspace may be copied; a large one is an overlay."""
    chat = pool.conversation()
    chat.upload(FILES)
    if request.param == "large":
        chat.upload({"ballast": bytes(MB)})
        assert chat.output(FILE_SYSTEM, "shell") == "overlayfs\n"
    return chat


def test_the_guest_has_only_cgroup_v2_and_the_shell_shares_a_cgroup():
    kinds = [line.split()[2] for line in machine.mounts()]
    assert [kind for kind in kinds if kind.startswith("cgroup")] == ["cgroup2"]
    assert machine.cgroup_of(os.getppid()) == machine.cgroup_of(os.getpid()) != machine.CGROUPS


def test_python_runs_on_an_uploaded_file(workspace):
    result = workspace.run("""
        import pandas
        total = pandas.read_csv("sales.csv")["amount"].sum()
        print(total)
        print(total, file=open("total.txt", "w"))
    """)
    assert (outcome(result), result["stdout"], result["stderr"]) == (("ok", None), "42\n", "")
    assert changes(result) == {"total.txt": "created"}
    assert workspace.download("total.txt") == b"42\n"


def test_the_shell_runs_on_an_uploaded_file(workspace):
    result = workspace.shell("echo washer,1 >>sales.csv; wc -l <sales.csv")
    assert (outcome(result), result["stdout"], result["stderr"]) == (("ok", None), "4\n", "")
    assert changes(result) == {"sales.csv": "modified"}
    assert workspace.download("sales.csv").decode() == FILES["sales.csv"] + "washer,1\n"


def test_uploaded_files_can_be_renamed_made_executable_and_removed(workspace):
    result = workspace.shell("mv sales.csv new.csv; mv kept moved; chmod +x tool.sh; rm -r old")
    assert (outcome(result), result["stderr"]) == (("ok", None), "")
    assert set(workspace.list()) - {"ballast"} == {"new.csv", "moved/b.txt", "tool.sh"}
    assert workspace.download("new.csv").decode() == FILES["sales.csv"]
    later = workspace.output("./tool.sh; ls -d */; cat moved/b.txt", "shell")
    assert later == "from the tool\nmoved/\nb"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print('loaded')\nwhile True: pass"),
        ("shell", "trap '' TERM; echo loaded; sleep 600 & while :; do :; done"),
    ],
    ids=["python", "shell"],
)
def test_a_run_times_out(chat, language, code):
    started = time.monotonic()
    result = chat.run(code, language, limits={"timeout_ms": 3000})
    assert (outcome(result), result["stdout"]) == (("timeout", "timeout"), "loaded\n")
    assert time.monotonic() - started >= 3
    assert result["usage"]["run_ms"] < 15_000
    assert result["usage"]["cpu_ms"] > 100


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print('before')\nblocks = [b'x' * (10 << 20) for _ in range(30)]"),
        ("shell", "echo before; head -c 300M /dev/zero | tail"),
    ],
    ids=["python", "shell"],
)
def test_a_run_is_killed_when_out_of_memory(chat, language, code):
    result = chat.run(code, language, limits={"memory_mb": 64})
    assert (outcome(result), result["stdout"]) == (("out_of_memory", "out_of_memory"), "before\n")
    assert "64" in result["error"]["message"]
    assert 48 * MB < result["usage"]["peak_memory_bytes"] < 80 * MB


def test_processes_are_limited(chat):
    # Threads count too, and are much cheaper to emulate.
    result = chat.run("""
        import os, threading, time
        try:
            for _ in range(400):
                threading.Thread(target=time.sleep, args=[600], daemon=True).start()
        except RuntimeError:
            print(threading.active_count())
        os.fork()
    """)
    assert 120 <= int(result["stdout"]) <= 128
    assert "BlockingIOError" in result["stderr"]


def test_no_cgroup_mount_or_process_is_left(before, pool):
    # Cells come and go beneath the node's branch, so only the branch itself is looked for.
    assert list(machine.CGROUPS.glob("user.slice/session.scope/sandpool-*"))
    pool.stop()
    wait_until(lambda: machine.processes().keys() == before["processes"].keys(), "processes to end")
    assert machine.snapshot() == before
