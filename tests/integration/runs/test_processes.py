"""A program's children: background jobs, orphans and signals."""

import contextlib
import os
import signal

import pytest

from support import UNDER_GVISOR, host, outcome, unique, wait_until
from support.held import find_process, find_sandbox
from support.steps import Tracer
from support.timeouts import time_out


@contextlib.contextmanager
def halted_while_storing(pool, chat, code, language):
    """Start a run, and yield its ticket while its worker is about to store the first file."""
    chat.upload({"earlier": ""})
    with Tracer(host.with_role(pool.pid, "worker"), pool.store, chat.name) as tracer:
        ticket = chat.start(code, language)
        assert tracer.halt_before(lambda steps: steps[-1].startswith("write "), ticket)
        yield ticket


def test_a_detached_child_neither_delays_nor_outlives_the_run(pool, chat):
    name = unique("detached")
    code = f"""
        setsid bash -c 'exec -a {name} sleep 60' &
        until grep -qs '^{name}' /proc/[0-9]*/cmdline; do :; done
        echo started
    """
    result = chat.shell(code)
    assert (outcome(result), result["stdout"]) == (("ok", None), "started\n")
    assert not find_process(pool, name)


def test_a_child_of_python_neither_delays_nor_outlives_the_run(pool, chat):
    name = unique("detached")
    code = f"""
        import subprocess
        child = subprocess.Popen(["{name}", "60"], executable="sleep", start_new_session=True)
        print(child.poll())
    """
    assert chat.output(code) == "None\n"
    assert not find_process(pool, name)


def test_a_background_writer_is_stopped_before_its_file_is_stored(pool, chat):
    name = unique("writer")
    code = f"""
        (exec -a {name} bash -c 'while :; do echo row; sleep 0.01; done' >log) &
        until [ -s log ]; do :; done
    """
    with halted_while_storing(pool, chat, code, "shell") as ticket:
        assert not find_process(pool, name)
    [entry] = ticket.result()["files"]
    assert chat.output("sha256sum <log", "shell").split()[0] == entry["sha256"]


@pytest.mark.parametrize("language", ["python", "shell"])
def test_orphans_are_reaped(chat, language):
    # Each batch fits the process limit. A zombie that stays makes the run time out.
    script = """
        for _ in {1..8}; do
            for pid in $(for _ in {1..50}; do (true & echo $!); done); do
                while [ -e /proc/$pid ]; do sleep 0.01; done
            done
        done
    """
    if UNDER_GVISOR:  # where a fork takes many times as long
        script = script.replace("{1..8}", "1").replace("{1..50}", "{1..10}")
    if language == "python":
        script = f"import subprocess; subprocess.run(['bash', '-c', {script!r}], check=True)"
    result = chat.run(script, language)
    assert (result["status"], result["stdout"], result["stderr"]) == ("ok", "", "")


def test_a_closed_pipe_ends_its_writer_quietly(chat):
    result = chat.shell("yes | head -n 2")
    assert (result["status"], result["stdout"], result["stderr"]) == ("ok", "y\ny\n", "")


def test_no_signal_starts_out_blocked_or_ignored(chat):
    if UNDER_GVISOR:  # whose /proc does not tell
        assert chat.output("exec env --list-signal-handling true 2>&1", "shell") == ""
        return
    lines = chat.output("exec grep -E '^Sig(Blk|Ign)' /proc/self/status", "shell").splitlines()
    assert [int(line.split()[1], 16) for line in lines] == [0, 0]


def test_a_program_that_stops_itself_times_out(chat):
    result = time_out(chat, "echo stopping; : >started; kill -STOP $$", "shell").result
    assert result["stdout"] == "stopping\n"


@pytest.mark.parametrize(
    ("language", "code"), [("python", "import os; os.killpg(0, 9)"), ("shell", "kill -KILL 0")]
)
def test_killing_its_process_group_ends_only_the_program(chat, language, code):
    ticket = chat.start(code, language)
    assert outcome(ticket.result()) == ("error", "signal")
    assert len(ticket.of_type("started")) == 1
    assert chat.output("print('next')") == "next\n"


def test_a_program_that_reports_its_exit_cannot_be_woken_again(pool, chat):
    name = unique("p")
    # The newest file is stored first.
    code = f"""
        import os, signal
        open("/proc/self/comm", "w").write("{name}")
        open("last", "w").write("before")
        os.utime("last", (1e9, 1e9))
        open("first", "w").write("new")
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
        os.write(255, b"X\\0")
        signal.sigwait([signal.SIGCONT])
        open("last", "w").write("after!")
        os._exit(0)
    """
    with halted_while_storing(pool, chat, code, "python") as ticket:
        if UNDER_GVISOR:
            # No timer of the program's can fire while its kernel is stopped.
            family = host.descendants(find_sandbox(pool, "/sandbox/last"))
            [pid] = [pid for pid in family if host.command_line(pid).startswith("runsc-sandbox")]
            held = "T (stopped)"
        else:
            [pid] = [p for p in host.descendants(pool.pid) if host.status(p).get("Name") == name]
            # A program can have a timer send this signal, which undoes a SIGSTOP.
            os.kill(pid, signal.SIGCONT)
            held = "t (tracing stop)"
        wait_until(
            lambda: host.has_ended(pid) or host.status(pid).get("State") == held,
            "the program to be held, or to run to its end",
        )
    assert outcome(ticket.result()) == ("ok", None)
    assert chat.download("last") == b"before"
