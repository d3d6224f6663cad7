"""`cancelled`, `expired` and `worker_lost` mean that nothing changed, also for a resend."""

import os
import signal

import msgpack
import pytest
from fixtures.stored import contents, history

from support import Node, Redis, Scheduler, host, outcome, wait_until
from support.held import HeldRun
from support.processes import pause

EXPIRED = ("rejected", "expired")


@pytest.fixture
def redis(launch, folder):
    redis = launch(Redis(folder))
    launch(Scheduler(folder, redis.url, {"max_attempts": 1}))
    return redis


@pytest.fixture
def node(launch, folder, redis):
    return launch(Node(folder, redis.url, {"max_attempts": 1}))


def outwait(chat):
    """Return once all that was sent before with the shortest wait is overdue."""
    assert outcome(chat.call("list", max_wait_ms=0)) == EXPIRED


@pytest.mark.parametrize("forgetful", [False, True], ids=["same Redis", "emptied Redis"])
def test_with_no_node_up_the_store_still_decides(redis, node, forgetful):
    chat = redis.client.conversation()
    done = [chat.job("write", path=name, text="done") for name in ("a", "b")]
    firsts = [redis.client.result(job) for job in done]
    node.stop()
    if forgetful:
        redis.client.redis.flushall()
    new = [chat.job("write", path=name, text="never") for name in ("c", "d")]
    cancelled = [redis.client.send(job) for job in (done[0], new[0])]
    overdue = [redis.client.send(job | {"max_wait_ms": 0}) for job in (done[1], new[1])]
    cancels = [chat.send("cancel", target=ticket.id) for ticket in cancelled]
    outwait(chat)
    node.start()
    assert [cancelled[0].result(), overdue[0].result()] == [f | {"duplicate": True} for f in firsts]
    assert outcome(cancelled[1].result()) == ("cancelled", "cancelled")
    assert outcome(overdue[1].result()) == EXPIRED
    assert [ticket.result()["cancelled"] for ticket in cancels] == [False, True]
    assert outcome(redis.client.result(new[0])) == ("cancelled", "cancelled")
    assert contents(chat) == {"a": b"done", "b": b"done"}


def test_an_overdue_resend_behind_a_run_gets_its_result_at_once(pool, chat):
    job = chat.job("write", path="a", text="done")
    first = pool.client.result(job)
    with HeldRun(pool, chat, "touch b") as held:
        assert pool.client.result(job | {"max_wait_ms": 0}) == first | {"duplicate": True}
        assert outcome(chat.call("write", path="c", text="never", max_wait_ms=0)) == EXPIRED
        assert outcome(held.release()) == ("ok", None)
    assert len(held.ticket.of_type("started")) == 1
    assert [entry["op"] for entry in history(chat)] == ["write", "run"]


def test_an_overdue_resend_waits_for_the_sending_before_it(pool, chat):
    job = chat.job("write", path="a", text="done")
    with HeldRun(pool, chat):
        pool.client.send(job)
        pool.client.send(job | {"max_wait_ms": 0})
        outwait(chat)
    chat.list()
    results = [e for e in pool.client.replies(chat.name) if e["id"] == job["id"] and "status" in e]
    assert [(e["status"], e.get("duplicate")) for e in results] == [("ok", None), ("ok", True)]


def test_a_resend_that_was_waiting_does_not_run_after_its_job_has_expired(pool, chat):
    job = chat.job("write", path="a", text="never")
    with HeldRun(pool, chat):
        with pool.client.redis.pipeline() as both:
            for sending in (job | {"max_wait_ms": 0}, job):
                both.xadd("sandpool:jobs", {"job": msgpack.packb(sending)})
            both.execute()
        outwait(chat)
    assert contents(chat) == {}


def test_a_resend_that_loses_its_worker_gets_its_stored_result(redis, node):
    chat = redis.client.conversation()
    job = chat.job("run", language="shell", code="echo once >>log")
    first = redis.client.result(job)
    (worker,) = host.with_role(node.pid, "worker")
    pause(worker)
    again = redis.client.send(job)
    # Assignments reach a node in order, so the run has been handed to the worker by now.
    chat.call("capabilities")
    wait_until(lambda: redis.client.redis.hlen("sandpool:attempts") == 1, "the assignment")
    os.kill(worker, signal.SIGKILL)
    assert again.result() == first | {"duplicate": True}
