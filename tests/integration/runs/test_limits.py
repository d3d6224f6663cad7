"""The default limits on one run: time, memory, and processes. test_disk.py has the disk."""

import pytest

from support import MB, changes, outcome
from support.timeouts import time_out

# The default attempt_grace_ms: a worker that overruns a limit by this much counts as hung.
GRACE_MS = 10_000

# Floods are far beyond their limit, yet finite, so that a broken limit cannot stop the host.
HOARD = """
    print("before")
    open("progress.txt", "w").write("half")
    blocks = []
    for _ in range(200):
        blocks.append(b"x" * (10 << 20))
"""


@pytest.fixture
def chat(pool):
    """A conversation whose stored file, and next job, must be unharmed by the test."""
    chat = pool.conversation()
    chat.upload({"precious.txt": "stored"})
    yield chat
    assert chat.output("print(open('precious.txt').read())") == "stored\n"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print('loaded'); print('half', end=''); open('started', 'w')\nwhile 1: pass"),
        ("shell", "trap '' TERM; echo loaded; printf half; touch started; while :; do :; done"),
    ],
)
def test_a_timeout_keeps_output_and_files(chat, language, code):
    result, _, limit_ms = time_out(chat, code, language)
    assert str(limit_ms) in result["error"]["message"]
    assert (result["stdout"], changes(result)) == ("loaded\nhalf", {"started": "created"})
    assert result.get("exit_code") is None
    assert limit_ms <= result["usage"]["run_ms"] < limit_ms + GRACE_MS


def test_running_out_of_memory_names_the_limit_and_keeps_output_and_files(chat):
    result = chat.run(HOARD)
    assert outcome(result) == ("out_of_memory", "out_of_memory")
    assert "512" in result["error"]["message"]
    assert (result["stdout"], changes(result)) == ("before\n", {"progress.txt": "created"})


def test_a_child_that_runs_out_of_memory_is_reported(chat):
    result = chat.shell("echo before; head -c 1G /dev/zero | tail", limits={"memory_mb": 64})
    assert (outcome(result), result["stdout"]) == (("out_of_memory", "out_of_memory"), "before\n")
    assert "64" in result["error"]["message"]


def test_a_lower_memory_limit_lasts_for_one_run(pool, chat):
    code = "print(len(b'x' * (400 << 20)) >> 20)"
    for _ in range(pool.workers):
        assert chat.run(code, limits={"memory_mb": 100})["status"] == "out_of_memory"
    assert chat.output(code) == "400\n"


def test_preloaded_libraries_do_not_count_as_the_programs_memory(chat):
    code = "import pandas; print(pandas.Series([1, 2]).sum())"
    assert chat.output(code, limits={"memory_mb": 48}) == "3\n"


@pytest.mark.parametrize("language", ["python", "shell"])
def test_the_smallest_limits_are_not_the_pools_fault(chat, language):
    result = chat.run("1", language, limits={"memory_mb": 1, "timeout_ms": 1})
    assert result["status"] in ("ok", "error", "timeout", "out_of_memory")


@pytest.mark.parametrize(("name", "value"), [("timeout_ms", 30_001), ("memory_mb", 513)])
def test_a_limit_above_the_pools_is_lowered_with_a_warning(chat, name, value):
    result = chat.run("print(1)", limits={name: value})
    assert result["stdout"] == "1\n"
    assert name in " ".join(result["warnings"])
    assert chat.run("print(1)", limits={name: value - 1})["warnings"] == []


def test_processes_are_limited(chat):
    code = """
        import subprocess
        children = []
        try:
            for _ in range(400):
                children.append(subprocess.Popen(["sleep", "60"]))
        except BlockingIOError:
            print(len(children))
    """
    assert 120 <= int(chat.output(code)) < 128


def test_threads_count_as_processes(chat):
    code = """
        import threading, time
        try:
            for _ in range(400):
                threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        except RuntimeError:
            print(threading.active_count())
    """
    assert 120 <= int(chat.output(code)) <= 128


def test_a_storm_of_spinning_processes_is_stopped(chat):
    code = """
        storm() {
            if (($1)); then storm $(($1 - 1)) & storm $(($1 - 1)) & fi
            while :; do :; done
        }
        storm 8
    """
    result = chat.shell(code, limits={"timeout_ms": 1500})
    assert outcome(result) == ("timeout", "timeout")
    assert result["usage"]["run_ms"] < GRACE_MS


@pytest.mark.parametrize("path", ["/dev/shm/flood", "~/flood"])
def test_filling_a_folder_in_memory_fails_and_stores_nothing(chat, path):
    result = chat.shell(f"head -c {2048 * MB} /dev/zero >{path}", limits={"memory_mb": 128})
    assert result["status"] in ("error", "out_of_memory")
    assert result["status"] == "out_of_memory" or "No space left" in result["stderr"]
    assert set(chat.list()) == {"precious.txt"}
