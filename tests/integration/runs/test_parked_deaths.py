"""A process that is killed while it waits for a job, by the host's OOM killer, say."""

import contextlib
import os
import signal

import pytest

from support import host, outcome
from support.idle import wait_until_idle
from support.processes import pause

HELLO = {"python": "print('hello')", "shell": "echo hello", "js": "console.log('hello')"}


def parked_processes(pool):
    """Each is the second process of its cell, after the init."""
    statuses = {pid: host.status(pid) for pid in host.descendants(pool.pid)}
    return [
        pid
        for pid, status in statuses.items()
        if status["NSpid"].split()[1:][-1:] == ["2"] and status["Uid"].split()[0] != "0"
    ]


@pytest.mark.parametrize("language", HELLO)
def test_one_that_dies_with_the_request_unread_does_not_fail_the_job(make_pool, language):
    pool = make_pool({"isolation": "namespaces", "max_attempts": 10})
    chat = pool.conversation()
    assert chat.output(HELLO[language], language) == "hello\n"
    wait_until_idle(pool)
    parked = parked_processes(pool)
    # To the worker, a stopped process looks like one that is killed but has not yet gone.
    pause(*parked)
    ticket = chat.start(HELLO[language], language)
    ticket.wait_for("started")
    for pid in parked:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    result = ticket.result()
    assert (outcome(result), result["stdout"]) == (("ok", None), "hello\n")
    assert len(ticket.of_type("started")) > 1
