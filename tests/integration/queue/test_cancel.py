"""`cancel`, on the wire and in the command. test_commit_steps.py races it against the commit."""

import signal
import subprocess

import pytest

from support import BUILD, Redis, Scheduler, host, outcome, unique, wait_until
from support.client import PATIENCE_S
from support.held import HeldRun, all_workers_held, find_process
from support.steps import Tracer, at_commit

OK = ("ok", None)
CANCELLED = ("cancelled", "cancelled")


def cancel(chat, ticket, **fields):
    result = chat.call("cancel", target=ticket.id, **fields)
    assert outcome(result) == OK
    return result["cancelled"]


def test_a_running_job_is_killed_and_keeps_its_output_but_no_change(pool, chat):
    chat.upload({"old": "1", "doomed": "2"})
    before = chat.list()
    changes = "echo out; echo err >&2; echo x > new; echo x >> old; rm doomed"
    with HeldRun(pool, chat, changes, "echo never", path="saved.sh") as held:
        assert cancel(chat, held.ticket)
        result = held.ticket.result()
        assert not host.command_line(held.pid)
    assert outcome(result) == CANCELLED
    assert (result["stdout"], result["stderr"]) == ("out\n", "err\n")
    assert (result["files"], result["revision"]) == ([], 1)
    assert chat.list() == before
    assert chat.output("ls", "shell") == "doomed\nold\n"


def test_a_resend_of_a_cancelled_run_is_not_run(pool, chat):
    job = chat.job("run", language="python", stream=True)
    job["code"] = "print('up', flush=True)\nwhile True: pass"
    ticket = pool.client.send(job)
    ticket.wait_for("output")
    assert cancel(chat, ticket)
    assert (outcome(ticket.result()), ticket.result()["stdout"]) == (CANCELLED, "up\n")
    again = pool.client.send(job)
    assert again.result() == ticket.result() | {"duplicate": True}
    assert not again.of_type("started")


def test_a_job_that_waits_for_a_worker_is_cancelled_without_one(pool, chat):
    job = chat.job("run", language="shell", code="touch ran")
    with all_workers_held(pool):
        ticket = pool.client.send(job)
        assert cancel(chat, ticket)
        assert outcome(ticket.result()) == CANCELLED
    assert not ticket.of_type("started")
    assert outcome(pool.client.result(job)) == CANCELLED
    assert chat.list() == {}


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("run", {"language": "shell", "code": "echo middle >> log"}),
        ("write", {"path": "log", "text": "middle\n"}),
        ("delete", {"path": "log", "purge": True}),
        ("end", {}),
    ],
)
def test_a_job_that_waits_its_turn_is_cancelled_and_its_neighbours_run(pool, chat, op, fields):
    job = chat.job(op, **fields)
    with HeldRun(pool, chat, "echo first >> log") as held:
        middle = pool.client.send(job)
        last = chat.start("echo last >> log", "shell")
        assert cancel(chat, middle)
        assert outcome(held.release()) == OK
    assert (outcome(middle.result()), outcome(last.result())) == (CANCELLED, OK)
    assert outcome(pool.client.result(job)) == CANCELLED
    assert chat.download("log") == b"first\nlast\n"


@pytest.mark.parametrize("fields", [{}, {"path": "saved.sh"}])
@pytest.mark.parametrize("is_new", [True, False])
def test_a_cancel_neither_waits_for_the_job_ahead_nor_restarts_it(pool, chat, is_new, fields):
    if not is_new:
        chat.upload({"log": ""})
    with HeldRun(pool, chat, "echo first > log", **fields) as held:
        waiting = chat.send("write", path="log", text="second")
        assert chat.send("cancel", target=waiting.id).result()["cancelled"]
        assert outcome(held.release()) == OK
    assert len(held.ticket.of_type("started")) == 1
    assert outcome(waiting.result()) == CANCELLED
    assert chat.download("log") == b"first\n"


def test_a_burst_of_cancels_fails_none_of_the_jobs_between(pool, chat):
    with HeldRun(pool, chat) as held:
        jobs = [chat.job("write", path=f"{n:03}", text="x") for n in range(120)]
        tickets = [pool.client.send(job) for job in jobs]
        answers = [chat.send("cancel", target=ticket.id) for ticket in tickets[:19:-1]]
        assert answers[0].result()["cancelled"]
        assert outcome(held.release()) == OK
    kept = [True] * 20 + [not answer.result()["cancelled"] for answer in reversed(answers)]
    expected = [OK if is_kept else CANCELLED for is_kept in kept]
    assert [outcome(ticket.result()) for ticket in tickets] == expected
    assert [outcome(pool.client.result(job)) for job in jobs] == expected
    assert list(chat.list()) == [f"{n:03}" for n, is_kept in enumerate(kept) if is_kept]


def test_a_finished_or_unknown_job_is_not_cancelled(chat):
    ticket = chat.send("write", path="a", text="1")
    ticket.result()
    assert not cancel(chat, ticket)
    assert chat.call("cancel", target="later")["cancelled"] is False
    assert outcome(chat.call("write", id="later", path="b", text="2")) == OK
    assert list(chat.list()) == ["a", "b"]


def test_a_waiting_resend_of_a_finished_job_is_not_cancelled(pool, chat):
    job = chat.job("run", language="shell", code="echo once >> log")
    first = pool.client.result(job)
    with all_workers_held(pool):
        again = pool.client.send(job)
        assert not cancel(chat, again)
    assert again.result() == first | {"duplicate": True}


def test_a_second_cancel_agrees_with_the_first(pool, chat):
    with HeldRun(pool, chat) as held:
        [first, second] = [chat.job("cancel", target=held.ticket.id) for _ in range(2)]
        with Tracer(host.with_role(pool.pid, "worker"), pool.store, chat.name):
            tickets = [pool.client.send(first), pool.client.send(second)]
            chat.call("cancel", target="absent")
        assert [ticket.result()["cancelled"] for ticket in tickets] == [True, True]
        assert outcome(held.ticket.result()) == CANCELLED


def test_another_tenant_or_conversation_cannot_cancel(pool):
    chat = pool.conversation(tenant=unique("owner"))
    with HeldRun(pool, chat, after="touch done") as held:
        refusal = chat.call("cancel", target=held.ticket.id, tenant="stranger")
        assert outcome(refusal) == ("rejected", "forbidden")
        assert not cancel(pool.conversation(**chat.defaults), held.ticket)
        assert outcome(held.release()) == OK
    assert list(chat.list()) == ["done"]


def test_a_run_that_would_not_commit_is_cancelled_and_not_journalled(pool, chat):
    with HeldRun(pool, chat, "echo so far; touch a", commit=False) as held:
        assert cancel(chat, held.ticket)
        result = held.ticket.result()
    assert (outcome(result), result["stdout"], result["files"]) == (CANCELLED, "so far\n", [])
    assert chat.call("history")["history"] == []


def test_a_view_is_cancelled_before_and_after_a_worker_has_it(pool, chat):
    chat.upload({"a.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'})
    with all_workers_held(pool) as holders:
        waiting = chat.send("view", path="a.svg")
        assert cancel(chat, waiting)
        assert all(outcome(held.release()) == OK for held in holders)
    assert outcome(waiting.result()) == CANCELLED
    with Tracer(host.with_role(pool.pid, "worker"), pool.store, chat.name):
        assigned = chat.send("view", path="a.svg")
        chat.call("capabilities")
        answer = chat.send("cancel", target=assigned.id)
        chat.call("capabilities")
    assert answer.result()["cancelled"]
    assert outcome(assigned.result()) == CANCELLED
    assert "data" not in assigned.result()


def test_a_read_is_cancelled_while_there_is_no_node(folder, launch):
    redis = launch(Redis(folder))
    launch(Scheduler(folder, redis.url))
    chat = redis.client.conversation()
    ticket = chat.send("list")
    assert cancel(chat, ticket)
    assert outcome(ticket.result()) == CANCELLED
    assert redis.client.redis.xlen("sandpool:jobs") == 0


def command(pool, chat, verb, *words):
    return [BUILD / "sandpool", verb, "--redis", pool.url, "--conversation", chat.name, *words]


def test_the_cancel_verb_says_whether_it_was_in_time(pool, chat):
    with HeldRun(pool, chat) as held:
        words = command(pool, chat, "cancel", held.ticket.id)
        assert subprocess.check_output(words, text=True) == "cancelled\n"
        assert outcome(held.ticket.result()) == CANCELLED
    assert subprocess.check_output(words, text=True).startswith("not cancelled")


def start_run(pool, chat, folder, code):
    return subprocess.Popen(
        command(pool, chat, "run", "--language", "shell", "--code", code),
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background commands, as these tests may be, with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_ctrl_c_cancels_the_commands_run(pool, chat, folder):
    name = unique("held")
    with start_run(pool, chat, folder, f"touch a; echo up; exec -a {name} sleep 600") as run:
        wait_until(lambda: find_process(pool, name), "the run to block")
        run.send_signal(signal.SIGINT)
        stdout, stderr = run.communicate()
    assert (run.returncode, stdout) == (-signal.SIGINT, "up\n")
    assert "cancelled: the job was cancelled" in stderr
    assert not find_process(pool, name)
    assert (chat.list(), list(folder.iterdir())) == ({}, [])


@pytest.mark.parametrize("presses", [1, 2])
def test_a_late_ctrl_c_saves_the_files_and_a_second_one_does_not_wait(pool, chat, folder, presses):
    tracer = Tracer(host.with_role(pool.pid, "worker"), pool.store, chat.name)
    with start_run(pool, chat, folder, "echo kept > a") as run, tracer:
        assert tracer.halt_before(at_commit)
        run.send_signal(signal.SIGINT)
        assert "cancelling the job" in run.stderr.readline()
        if presses == 2:
            run.send_signal(signal.SIGINT)
        else:
            tracer.resume()
        assert run.wait(PATIENCE_S) == -signal.SIGINT
    assert chat.download("a") == b"kept\n"
    assert (folder / "a").exists() == (presses == 1)
