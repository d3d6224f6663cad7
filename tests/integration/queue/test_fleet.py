"""Nodes and schedulers that come and go while jobs run."""

import pytest

from support import Node, Redis, Scheduler, wait_until
from support.held import HeldRun

# Longer than any test, so that nothing can be owed to a lease that ran out, and a run can be held
# for as long as a node takes to start.
PATIENT = {"lease_ms": 600_000, "limits.timeout_ms": 600_000}


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


def members(redis):
    return redis.client.redis.hlen("sandpool:nodes")


def leads(scheduler):
    return "scheduler.leading" in scheduler.logs()


def append(chat, numbers):
    return [chat.start(f"echo {number} >>log", "shell") for number in numbers]


def assert_ran_once(tickets):
    for ticket in tickets:
        assert [event["type"] for event in ticket.events()] == ["accepted", "started", "result"]
        assert ticket.result()["status"] == "ok"


def begin_drain(node):
    node.process.terminate()
    wait_until(lambda: "node.draining" in node.logs(), "the node to drain")


def test_a_node_joins_takes_waiting_work_and_carries_on_when_the_first_drains(
    launch, folder, redis
):
    launch(Scheduler(folder, redis.url, PATIENT))
    old = launch(Node(folder, redis.url, PATIENT))
    chat, other = redis.client.conversation(), redis.client.conversation()
    other.output("echo old >log", "shell")
    with HeldRun(old, chat, after="echo 0 >>log") as held:
        behind = append(chat, [1, 2])
        waiting = other.start("cat log", "shell")
        new = launch(Node(folder, redis.url, PATIENT))
        assert waiting.result()["stdout"] == "old\n"
        assert new.name in waiting.wait_for("started")["worker"]

        begin_drain(old)
        assert members(redis) == 2
        assert behind[0].poll() == ["accepted"]

    assert old.process.wait(30) == 0
    assert members(redis) == 1
    assert_ran_once([held.ticket, *behind])
    assert all(new.name in ticket.wait_for("started")["worker"] for ticket in behind)
    assert chat.download("log") == b"0\n1\n2\n"


def test_a_rolling_restart_under_load_fails_and_repeats_no_job(launch, folder, redis):
    schedulers = [launch(Scheduler(folder, redis.url, PATIENT)) for _ in range(2)]
    nodes = [launch(Node(folder, redis.url, PATIENT)) for _ in range(2)]
    chats = [redis.client.conversation() for _ in range(4)]
    tickets, sent = [], 0
    for daemon in [nodes[0], schedulers[0], nodes[1], schedulers[1]]:
        wave = [ticket for chat in chats for ticket in append(chat, range(sent, sent + 4))]
        wave[0].wait_for("started")
        daemon.restart()
        tickets, sent = tickets + wave, sent + 4

    assert_ran_once(tickets)
    expected = "".join(f"{number}\n" for number in range(sent)).encode()
    assert [chat.download("log") for chat in chats] == [expected] * len(chats)
    assert redis.client.dead_letters() == {}


def test_a_stand_by_takes_over_after_sigterm_without_waiting_for_the_lease(launch, folder, redis):
    active = launch(Scheduler(folder, redis.url, PATIENT))
    stand_by = launch(Scheduler(folder, redis.url, PATIENT))
    before = redis.client.conversation().send("list")
    before.wait_for("accepted")
    assert (leads(active), leads(stand_by)) == (True, False)

    active.stop()

    redis.client.conversation().send("list").wait_for("accepted")
    assert leads(stand_by)
    assert before.poll() == ["accepted"]


@pytest.mark.parametrize("fault", ["kill", "pause"])
def test_a_stand_by_takes_over_running_and_waiting_jobs(launch, folder, redis, fault):
    active = launch(Scheduler(folder, redis.url, {"lease_ms": 1000}))
    node = launch(Node(folder, redis.url, PATIENT))
    stand_by = launch(Scheduler(folder, redis.url, PATIENT))
    chat = redis.client.conversation()
    with HeldRun(node, chat, after="echo 0 >>log") as held:
        tickets = append(chat, [1])
        tickets[0].wait_for("accepted")
        getattr(active, fault)()
        tickets += append(chat, [2])
        wait_until(lambda: leads(stand_by), "the stand-by to lead")
        if fault == "pause":
            active.resume()
            wait_until(lambda: "scheduler.standing_by" in active.logs(), "the old one to yield")

    assert_ran_once([held.ticket, *tickets])
    assert chat.download("log") == b"0\n1\n2\n"
