"""Who gets the next free worker. With one worker, results are published in the order served."""

import time

import msgpack
import pytest

from support import Pool, Redis, Scheduler, outcome, unique, wait_until
from support.held import HeldRun

FLOOD = 10_000
# A busy machine must not cost a lease, or end a held run.
PATIENT = {"lease_ms": 60_000, "limits.timeout_ms": 300_000}


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(PATIENT)


def start(pool, code=":", **fields):
    """Queue a run in a conversation of its own."""
    return accepted(pool.conversation().start(code, "shell", **fields))


def accepted(ticket):
    ticket.wait_for("accepted")
    return ticket


def served(stream, pool, count):
    """Return the ids of the first `count` jobs that started, of those that reply to `stream`."""

    def started():
        events = pool.client.replies(stream)
        ids = [event["id"] for event in events if event["type"] == "started"]
        return ids[:count] if len(ids) >= count else None

    return wait_until(started, f"{count} jobs to start", 60)


def finish(tickets):
    assert {ticket.result()["status"] for ticket in tickets} == {"ok"}


def test_a_tenant_with_ten_thousand_jobs_waiting_does_not_get_the_next_worker(folder):
    with Pool(folder, PATIENT | {"log_jobs": False}) as pool:
        client, flood = pool.client, {"tenant": "flood", "language": "shell", "code": ":"}
        with HeldRun(pool, pool.conversation(tenant="flood")):
            with client.redis.pipeline(transaction=False) as pipeline:
                for _ in range(FLOOD):
                    job = pool.conversation().job("run", reply_to="all", **flood)
                    pipeline.xadd("sandpool:jobs", {"job": msgpack.packb(job)})
                pipeline.execute()
            other = start(pool, tenant="other", reply_to="all")
            assert client.redis.xlen("sandpool:jobs") == FLOOD + 2

        assert other.result()["status"] == "ok"
        assert served("all", pool, 1) == [other.id]


def test_tenants_share_by_time_used_and_not_by_count(pool):
    # On a busy machine, the slow run has to be longer to outlast two quick ones.
    for seconds in (1.5, 6, 24):
        stream, long, short = unique("order"), unique("long"), unique("short")
        with HeldRun(pool, pool.conversation()):
            slow = [start(pool, f"sleep {seconds}", tenant=long, reply_to=stream)]
            slow += [start(pool, tenant=long, reply_to=stream) for _ in range(2)]
            quick = [start(pool, tenant=short, reply_to=stream) for _ in range(3)]
        finish(slow + quick)
        if quick[2].result_entry[0] - slow[0].result_entry[0] < seconds * 1000:
            break
    assert served(stream, pool, 6) == [ticket.id for ticket in slow[:1] + quick + slow[1:]]


def test_time_used_on_an_idle_pool_is_not_held_against_a_tenant(pool):
    stream, early, flood = unique("order"), unique("early"), unique("flood")
    finish([start(pool, "sleep 1.5", tenant=early)])
    with HeldRun(pool, pool.conversation(tenant=flood)):
        tickets = [start(pool, tenant=tenant, reply_to=stream) for tenant in (flood, flood, early)]
    finish(tickets)
    assert served(stream, pool, 1) == [tickets[-1].id]


def test_an_interactive_job_goes_before_earlier_batch_jobs(pool):
    stream = unique("order")
    with HeldRun(pool, pool.conversation(priority="batch")):
        batch = [start(pool, priority="batch", reply_to=stream) for _ in range(3)]
        interactive = start(pool, reply_to=stream)
    finish([*batch, interactive])
    assert served(stream, pool, 4) == [ticket.id for ticket in [interactive, *batch]]


def test_a_batch_job_that_has_waited_two_seconds_goes_before_an_interactive_one(make_pool):
    # A new pool, since earlier batch work lengthens the wait.
    pool, stream = make_pool(PATIENT), unique("order")
    with HeldRun(pool, pool.conversation()):
        interactive = start(pool, reply_to=stream)
        batch = start(pool, priority="batch", reply_to=stream)
        time.sleep(2.1)
    finish([batch, interactive])
    assert served(stream, pool, 2) == [batch.id, interactive.id]


def test_a_batch_job_inherits_the_priority_of_a_job_behind_it(pool):
    stream = unique("order")
    chat = pool.conversation(reply_to=stream)
    with HeldRun(pool, pool.conversation(priority="batch")):
        other = start(pool, priority="batch", reply_to=stream)
        ahead = accepted(chat.start("echo batch >log", "shell", priority="batch"))
        behind = accepted(chat.start("cat log", "shell"))
    finish([other, ahead, behind])
    assert served(stream, pool, 1) == [ahead.id]
    assert behind.result()["stdout"] == "batch\n"


@pytest.mark.parametrize("max_wait_ms", [0, 100])
def test_a_job_expires_while_every_worker_is_busy(pool, chat, max_wait_ms):
    with HeldRun(pool, pool.conversation()):
        events = chat.start("touch ran", "shell", max_wait_ms=max_wait_ms).events()
    assert [event["type"] for event in events] == ["accepted", "result"]
    assert outcome(events[-1]) == ("rejected", "expired")
    assert "max_wait_ms" in events[-1]["error"]["message"]
    assert chat.list() == {}


def test_a_job_expires_behind_its_own_conversation_and_the_next_keeps_its_turn(pool, chat):
    with HeldRun(pool, chat, after="echo first >log"):
        late = chat.send("upload", files=[{"path": "log", "data": b"late"}], max_wait_ms=100)
        reader = accepted(chat.send("download", path="log"))
        assert outcome(late.result()) == ("rejected", "expired")
        assert reader.poll() == ["accepted"]
    assert reader.result()["data"] == b"first\n"


def test_a_job_that_has_started_outlives_max_wait_ms(chat):
    # On a busy machine, it needs longer to start.
    for seconds in (1, 4, 16):
        ticket = chat.start(f"sleep {seconds}.2; echo done", "shell", max_wait_ms=seconds * 1000)
        if any(event["type"] == "started" for event in ticket.events()):
            break
    assert ticket.result()["stdout"] == "done\n"


def test_a_job_that_is_not_journalled_expires_with_no_node_and_not_before_its_time(launch, folder):
    redis = launch(Redis(folder))
    patient = redis.client.conversation().start(":", "shell")
    early = redis.client.conversation().start(":", "shell", commit=False, max_wait_ms=500)
    sent_ms = int(redis.client.redis.xinfo_stream("sandpool:jobs")["last-generated-id"][:13])
    launch(Scheduler(folder, redis.url))
    assert outcome(early.result()) == ("rejected", "expired")
    assert early.result_entry[0] >= sent_ms + 490
    assert patient.poll() == ["accepted"]
    assert redis.client.redis.xlen("sandpool:jobs") == 1
