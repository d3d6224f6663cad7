"""A program's children: background jobs, orphans and signals."""

import pytest

from support import outcome, unique, wait_until
from support.held import find_process


def test_a_detached_child_neither_delays_nor_outlives_the_run(pool, chat):
    name = unique("detached")
    code = f"""
        setsid bash -c 'exec -a {name} sleep 60' &
        until grep -qs '^{name}' /proc/[0-9]*/cmdline; do :; done
        echo started
    """
    result = chat.shell(code)
    assert (outcome(result), result["stdout"]) == (("ok", None), "started\n")
    wait_until(lambda: not find_process(pool, name), "the child to be killed", timeout=5)


def test_a_child_of_python_neither_delays_nor_outlives_the_run(pool, chat):
    name = unique("detached")
    code = f"""
        import subprocess
        child = subprocess.Popen(["{name}", "60"], executable="sleep", start_new_session=True)
        print(child.poll())
    """
    assert chat.output(code) == "None\n"
    wait_until(lambda: not find_process(pool, name), "the child to be killed", timeout=5)


def test_a_background_writer_is_stopped_before_its_file_is_stored(chat):
    result = chat.shell("(while :; do echo row; done >log) & until [ -s log ]; do :; done")
    [entry] = result["files"]
    assert chat.output("sha256sum <log", "shell").split()[0] == entry["sha256"]


@pytest.mark.parametrize("language", ["python", "shell"])
def test_orphans_are_reaped(chat, language):
    script = """
        for _ in $(seq 400); do (true &); done
        for _ in $(seq 100); do grep -qs '^State:.Z' /proc/[0-9]*/status || exit 0; sleep 0.05; done
        echo zombies remain
    """
    if language == "python":
        script = f"import subprocess; subprocess.run(['bash', '-c', {script!r}], check=True)"
    result = chat.run(script, language)
    assert (result["status"], result["stdout"], result["stderr"]) == ("ok", "", "")


def test_a_closed_pipe_ends_its_writer_quietly(chat):
    result = chat.shell("yes | head -n 2")
    assert (result["status"], result["stdout"], result["stderr"]) == ("ok", "y\ny\n", "")


def test_no_signal_starts_out_blocked_or_ignored(chat):
    lines = chat.output("exec grep -E '^Sig(Blk|Ign)' /proc/self/status", "shell").splitlines()
    assert [int(line.split()[1], 16) for line in lines] == [0, 0]


def test_a_program_that_stops_itself_times_out(chat):
    result = chat.shell("echo stopping; kill -STOP $$", limits={"timeout_ms": 500})
    assert (outcome(result), result["stdout"]) == (("timeout", "timeout"), "stopping\n")


@pytest.mark.parametrize(
    ("language", "code"), [("python", "import os; os.killpg(0, 9)"), ("shell", "kill -KILL 0")]
)
def test_killing_its_process_group_ends_only_the_program(chat, language, code):
    ticket = chat.start(code, language)
    assert outcome(ticket.result()) == ("error", "signal")
    assert len(ticket.of_type("started")) == 1
    assert chat.output("print('next')") == "next\n"


def test_a_program_that_reports_its_exit_cannot_wake_itself_again(chat):
    # The large file keeps the worker busy for long enough that the timer fires many times.
    result = chat.run("""
        import ctypes, os, signal, struct, time
        open("last", "w").write("before")
        open("large", "wb").write(os.urandom(20 << 20))
        os.utime("last", (1e9, 1e9))
        libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
        event = struct.pack("qii48x", 0, signal.SIGCONT, 0)
        assert libc.timer_create(1, event, ctypes.byref(timer)) == 0
        assert libc.timer_settime(timer, 0, struct.pack("4q", 0, 500_000, 0, 500_000), None) == 0
        os.write(255, b"X\\0")
        time.sleep(0.015)
        open("last", "w").write("after!")
    """)
    assert outcome(result) == ("ok", None)
    assert chat.download("last") == b"before"
