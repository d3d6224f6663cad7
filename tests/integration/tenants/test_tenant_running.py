"""`limits.tenant_running`, on two nodes of one worker each."""

import contextlib
import json
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from support import BUILD, UNDER_GVISOR, Node, Redis, Scheduler, host, outcome, unique, wait_until
from support.held import HeldRun, find_process

OK = ("ok", None)
SETTINGS = {
    "limits.timeout_ms": 300_000,
    "lease_ms": 60_000,
    "limits.tenant_running": 1,
    "tenant.free.limits.tenant_running": "",
}
# Whichever node has a run, it is beneath this process.
EITHER_NODE = SimpleNamespace(pid=os.getpid(), uses_gvisor=UNDER_GVISOR)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cap")
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(Redis(folder))
        scheduler = stack.enter_context(Scheduler(folder, redis.url, SETTINGS))
        nodes = [stack.enter_context(Node(folder, redis.url, SETTINGS)) for _ in range(2)]
        yield SimpleNamespace(redis=redis, scheduler=scheduler, nodes=nodes)


def chat_of(fleet, tenant):
    return fleet.redis.client.conversation(tenant=tenant)


def assert_passed_over(fleet, ticket):
    """Without the cap, the job would have had the free worker before this later one."""
    ticket.wait_for("accepted")
    assert chat_of(fleet, unique("other")).output("echo $((1 + 1))", "shell") == "2\n"
    assert ticket.poll() == ["accepted"]


def test_two_long_runs_of_one_tenant_leave_a_worker_for_another(fleet):
    with HeldRun(EITHER_NODE, chat_of(fleet, "busy")) as first:
        second = chat_of(fleet, "busy").start("echo second", "shell")
        assert_passed_over(fleet, second)
        assert outcome(chat_of(fleet, "busy").call("write", path="a", text="b")) == OK
        assert outcome(first.release()) == OK
    assert second.result()["stdout"] == "second\n"


def test_a_tenant_can_be_freed_of_the_pools_cap(fleet):
    with HeldRun(EITHER_NODE, chat_of(fleet, "free")):
        assert outcome(chat_of(fleet, "free").shell(":")) == OK


def test_the_cap_holds_through_a_new_scheduler_a_retry_and_cancels(fleet):
    running, dropped, name = chat_of(fleet, "busy"), chat_of(fleet, "busy"), unique("held")
    first = running.start(f"exec -a {name} sleep 600", "shell", id="first")
    pid = wait_until(lambda: find_process(EITHER_NODE, name), "the run to start", 60)
    second, third = (
        dropped.start(":", "shell", id="second"),
        chat_of(fleet, "busy").start(":", "shell"),
    )
    third.wait_for("accepted")

    fleet.scheduler.restart()
    assert_passed_over(fleet, second)

    dropped.call("cancel", target="second")
    assert second.result()["status"] == "cancelled"
    assert_passed_over(fleet, third)

    [node] = [node for node in fleet.nodes if pid in host.descendants(node.pid)]
    os.kill(host.with_role(node.pid, "worker")[0], signal.SIGKILL)
    wait_until(lambda: find_process(EITHER_NODE, name) not in (None, pid), "the retry", 60)
    assert_passed_over(fleet, third)

    running.call("cancel", target="first")
    assert first.result()["status"] == "cancelled"
    assert outcome(third.result()) == OK


def test_held_jobs_are_shown_and_do_not_age_the_queue(fleet):
    def status(*options):
        command = [BUILD / "sandpool", "status", "--redis", fleet.redis.url, *options]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def counted():
        snapshot = json.loads(status("--json"))
        return snapshot if snapshot["priorities"][0]["held"] == 2 else None

    chat = chat_of(fleet, "busy")
    with HeldRun(EITHER_NODE, chat_of(fleet, "busy")):
        tickets = [chat.start(":", "shell"), chat.send("list")]
        snapshot = wait_until(counted, "the scheduler to count", 60)
        assert (snapshot["queued"], snapshot["oldest_ms"]) == (2, 0)
        assert [(row["tenant"], row["held"]) for row in snapshot["tenants"]] == [("busy", 2)]
        assert "2 interactive of busy held by limits.tenant_running" in status()
    assert [outcome(ticket.result()) for ticket in tickets] == [OK, OK]
