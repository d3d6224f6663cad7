"""A node's dead or wedged processes are replaced, and their jobs are answered."""

import os
import signal

import pytest
from fixtures.stored import contents, holders, life, write

from support import host, outcome, unique, wait_until
from support.held import HeldRun, find_process
from support.steps import Tracer, at_commit, at_request

OK = ("ok", None)
LOST = ("internal_error", "worker_lost")
APPEND = "open('log', 'a').write('line\\n')"
SIGNALS = pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "wedged"])


@pytest.fixture(scope="module")
def plain(make_module_pool):
    """Its leases and deadlines outlast a test, so that neither can be what recovers a job."""
    settings = {"lease_ms": 600_000, "attempt_grace_ms": 600_000}
    return make_module_pool(settings | {"clerks": 1, "limits.dead_letters": 2})


@pytest.fixture(scope="module")
def impatient(make_module_pool):
    settings = {"attempt_grace_ms": 500, "limits.timeout_ms": 1000}
    return make_module_pool(settings | {"clerks": 1, "max_attempts": 30})


def the(pool, role):
    return wait_until(lambda: host.with_role(pool.pid, role), f"a {role}")[0]


def python_beneath(pool, parent):
    def find():
        children = (pid for pid in host.descendants(pool.pid) if host.parent(pid) == parent)
        return next((pid for pid in children if ".py bare" in host.command_line(pid)), None)

    return wait_until(find, "a Python process")


def template(pool):
    return python_beneath(pool, host.parent(the(pool, "clerk")))


def wait_for_end(pid, timeout=20):
    wait_until(lambda: host.has_ended(pid), f"process {pid} to end", timeout)


def assert_appends(pool, count):
    chat = pool.conversation()
    lines = 0
    for _ in range(count):
        # On a busy machine a healthy run can outlast the short limit.
        while outcome(result := chat.run(APPEND)) == ("timeout", "timeout"):
            lines = len(chat.download("log").splitlines()) if chat.list() else 0
        assert outcome(result) == OK
        lines += 1
    assert chat.download("log") == b"line\n" * lines


def after_commit(steps):
    return len(steps) > 1 and at_commit(steps[:-1])


def test_a_job_whose_worker_is_killed_gets_a_result_with_nothing_else_sent(plain):
    chat = plain.conversation()
    with HeldRun(plain, chat, "echo line >> log") as held:
        os.kill(the(plain, "worker"), signal.SIGKILL)
        held.ticket.wait_until(lambda: len(held.ticket.of_type("started")) == 2)
        wait_for_end(held.pid)
        os.kill(sleeper(plain), signal.SIGPIPE)
        assert outcome(held.ticket.result()) == OK
    assert [event["attempt"] for event in held.ticket.of_type("started")] == [1, 2]
    assert chat.download("log") == b"line\n"


def sleeper(pool):
    """Return the blocked process of the HeldRun that is under way."""
    return wait_until(lambda: find_process(pool, "held-"), "the run to block")


def kill_starts(pool, ticket, count):
    """Kill the worker each time that it has started the job."""
    for attempt in range(1, count + 1):
        ticket.wait_until(lambda n=attempt: len(ticket.of_type("started")) == n)
        os.kill(the(pool, "worker"), signal.SIGKILL)


def test_a_job_that_loses_every_worker_is_buried_and_the_next_one_runs(plain):
    chat = plain.conversation()
    poison = chat.start("echo bad >> log; sleep 600", "shell")
    good = chat.start("echo good >> log", "shell")
    kill_starts(plain, poison, 3)
    assert (outcome(poison.result()), outcome(good.result())) == (LOST, OK)
    assert len(poison.of_type("started")) == 3
    assert chat.download("log") == b"good\n"
    [letter] = [x for x in plain.client.dead_letters().values() if poison.id in x["reason"]]
    assert letter["reason"].startswith("worker_lost")
    assert plain.client.redis.xlen("sandpool:jobs") == 0


@pytest.mark.parametrize(
    ("step", "expected"), [(at_request, LOST), (at_commit, LOST), (after_commit, OK)]
)
def test_the_store_decides_about_a_last_attempt_that_dies_as_it_commits(plain, step, expected):
    chat = plain.conversation()
    ticket = chat.start("echo line >> log; (exec -a held-last sleep 600) || true", "shell")
    kill_starts(plain, ticket, 2)
    ticket.wait_until(lambda: len(ticket.of_type("started")) == 3)
    blocked = sleeper(plain)
    with Tracer([the(plain, "worker")], plain.store, chat.name) as tracer:
        os.kill(blocked, signal.SIGPIPE)
        assert tracer.halt_before(step, ticket)
        tracer.kill()
    assert outcome(ticket.result()) == expected
    assert list(chat.list()) == (["log"] if expected == OK else [])
    buried = any(ticket.id in x["reason"] for x in plain.client.dead_letters().values())
    assert buried == (expected == LOST)


def test_what_lost_attempts_stored_is_collected_with_worker_lost(plain):
    chat = plain.conversation()
    write(chat, "kept", "x")
    marker = unique("marker")
    ticket = chat.start(
        'echo "$(cat)" >new; (exec -a held-run sleep 600) || true', "shell", stdin=marker
    )
    for attempt in range(1, 4):
        ticket.wait_until(lambda n=attempt: len(ticket.of_type("started")) == n)
        blocked = sleeper(plain)
        with Tracer([the(plain, "worker")], plain.store, chat.name) as tracer:
            os.kill(blocked, signal.SIGPIPE)
            assert tracer.halt_before(at_request, ticket)
            assert holders(life(plain, chat) / "data", marker)
            tracer.kill()
    assert outcome(ticket.result()) == LOST
    assert holders(plain.store, marker) == []
    assert contents(chat) == {"kept": b"x"}


def test_only_the_newest_dead_letters_are_kept(plain):
    entries = [plain.client.add(b"\xc1 not msgpack") for _ in range(5)]
    plain.conversation().list()
    assert list(plain.client.dead_letters()) == entries[-2:]


@SIGNALS
@pytest.mark.parametrize("role", ["worker", "clerk"])
def test_an_idle_worker_or_clerk_is_replaced(impatient, role, how):
    assert_appends(impatient, 1)
    victim = the(impatient, role)
    os.kill(victim, how)
    assert_appends(impatient, 1)
    wait_for_end(victim)
    wait_until(lambda: len(host.with_role(impatient.pid, role)) == 1, f"one {role}")


@SIGNALS
def test_a_workers_fork_of_the_template_is_replaced(impatient, how):
    assert_appends(impatient, 1)
    victim = python_beneath(impatient, template(impatient))
    os.kill(victim, how)
    # More runs than there are parked cells, so that one of them needs the fork.
    assert_appends(impatient, 6)
    wait_for_end(victim)


@pytest.mark.parametrize(
    "how",
    [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.slow)],
    ids=["dead", "wedged"],
)
def test_the_template_is_replaced(impatient, how):
    assert_appends(impatient, 1)
    victim = template(impatient)
    os.kill(victim, how)
    # Only a new worker needs the template itself.
    os.kill(the(impatient, "worker"), signal.SIGKILL)
    wait_for_end(victim, timeout=240)
    assert_appends(impatient, 2)
    assert template(impatient) != victim
