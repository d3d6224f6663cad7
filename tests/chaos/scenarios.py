"""What `make chaos` puts a fleet through. Each scenario returns a Report."""

import contextlib
import time
from dataclasses import dataclass

from chaos import audit, faults
from chaos.fleet import Fleet, ReplicatedRedis
from chaos.load import Habits, Load
from support import wait_until

DEFAULT_LEASE_S = 5
UNMET = "unmet"
# This client never resends by the clock, so it cannot cover for the pool.
PATIENT = Habits(conversations=20, in_flight=8, patience_s=600, cancels=0, needless_resends=0)


@dataclass
class Report:
    evidence: list
    findings: list
    figures: dict

    def require(self, holds, complaint):
        if not holds:
            self.findings.append((UNMET, complaint))


def examine(fleet, load, figures):
    evidence = audit.gather(fleet, load)
    figures = audit.tally(evidence) | {"attempts lost": len(fleet.revocations())} | figures
    figures |= load.erased | load.transferred
    report = Report(evidence, audit.audit(evidence) + load.findings, figures)
    report.require(not load.stories, f"jobs of {len(load.stories)} stories were never answered")
    report.require(not fleet.crashes(), f"a child crashed: {fleet.crashes()}")
    open_attempts = fleet.redis.client().redis.hlen("sandpool:attempts")
    report.require(not open_attempts, f"{open_attempts} attempts are still on record")
    return report


def storm(folder, seed, jobs=5000, conversations=100, fault_count=150, mean_gap_s=0.4):
    """Load and faults both go on until there have been enough of each."""
    settings = {"lease_ms": int(faults.Storm.LEASE_S * 1000), "max_attempts": 2}
    # The audit reads every event at the end.
    settings |= {"limits.replies_mb": 4096, "reply_ttl_s": 10**6}
    habits = Habits(conversations, hurried=0.03, late_resends=0.05, erasures=2, transfers=0.004)
    with contextlib.ExitStack() as stack:
        fleet = Fleet(stack, folder, settings=settings)
        weather = faults.Storm(fleet, seed, mean_gap_s)
        with Load(fleet, seed, habits) as load:
            weather.rage_until(
                lambda: (
                    load.has_given_up
                    or (load.appends >= jobs and weather.dealt.total() >= fault_count)
                ),
                lambda: (
                    not load.has_given_up
                    and load.appends / jobs < min(1, weather.dealt.total() / fault_count)
                ),
            )
        dealt = {"faults": weather.dealt.total()} | dict(sorted(weather.dealt.items()))
        return examine(fleet, load, dealt | {"failed storage calls": len(fleet.failed_calls)})


def time_node_death(fleet):
    """Return the seconds from killing a node to its job's start on the other one."""
    chat = fleet.redis.client().conversation()
    ticket = chat.start("sleep 25", "shell")
    name = ticket.wait_for("started")["worker"].partition("/")[0]
    node = next(node for node in fleet.nodes.values() if node.name == name)
    killed = time.monotonic()
    node.kill()
    try:
        ticket.wait_until(lambda: len(ticket.of_type("started")) == 2)
        return time.monotonic() - killed
    finally:
        chat.call("cancel", target=ticket.id)
        node.start()


def time_scheduler_death(fleet):
    """Return the seconds from killing the active scheduler to the start of a job sent after."""
    leader = fleet.leader()
    killed = time.monotonic()
    leader.kill()
    fleet.redis.client().conversation().start("true", "shell").wait_for("started")
    seconds = time.monotonic() - killed
    leader.start()
    return seconds


def recovery(folder, seed, rounds=2):
    """With default settings and under load, a death costs at most two lease periods."""
    timers = {"node death, s": time_node_death, "scheduler death, s": time_scheduler_death}
    with contextlib.ExitStack() as stack:
        fleet = Fleet(stack, folder)
        with Load(fleet, seed, PATIENT) as load:
            times = {
                name: [round(timer(fleet), 2) for _ in range(rounds)]
                for name, timer in timers.items()
            }
        report = examine(fleet, load, times)
    for name, seconds in times.items():
        report.require(max(seconds) <= 2 * DEFAULT_LEASE_S, f"{name}: over two lease periods")
    return report


def kill_master_ahead_of_replicas(group, load):
    """The replicas are cut off first, so the master dies with writes that only it has."""
    master = wait_until(group.master, "a master")
    with contextlib.ExitStack() as stack:
        for server in group.servers.values():
            if server is not master:
                stack.enter_context(faults.paused(server))
        master.client.redis.client_kill_filter(_type="replica")
        load.wait_for(2 * load.habits.in_flight)
        master.kill()
    wait_until(lambda: group.master() not in (None, master), "a fail-over", 60)


def pause_master(group, load):
    """The old master comes back, and for some seconds believes that it still is one."""
    master = wait_until(group.master, "a master")
    with faults.paused(master):
        wait_until(lambda: group.master() not in (None, master), "a fail-over", 60)
        load.wait_for(2 * load.habits.in_flight)


def failover(folder, seed):
    """Redis forgets acknowledged writes, so this client keeps order by awaiting each result."""
    habits = Habits(conversations=20, in_flight=10, burst=1, cancels=0)
    with contextlib.ExitStack() as stack:
        fleet = Fleet(stack, folder, ReplicatedRedis)
        with Load(fleet, seed, habits) as load:
            load.wait_for(100)
            for fault in (kill_master_ahead_of_replicas, pause_master):
                fault(fleet.redis, load)
                load.wait_for(200)
        report = examine(fleet, load, {"fail-overs": 2})
    report.require(report.figures["sendings that Redis forgot"], "the fail-over lost no write")
    return report


def rolling(folder, seed):
    """Each node and, while it leads, each scheduler gets SIGTERM and is started again."""
    with contextlib.ExitStack() as stack:
        fleet = Fleet(stack, folder)
        with Load(fleet, seed, PATIENT) as load:
            for node in fleet.nodes.values():
                for daemon in (fleet.leader(), node):
                    load.wait_for(50)
                    daemon.stop()
                    load.wait_for(20)
                    daemon.start()
            load.wait_for(50)
        report = examine(fleet, load, {})
    figures = report.figures
    retried = any(e.get("attempt", 1) > 1 for each in report.evidence for e in each.events)
    report.require(figures["applied"] == figures["appending jobs"], "a job failed")
    report.require(not (retried or figures["attempts lost"] or figures["resends"]), "a retry")
    return report


SCENARIOS = {scenario.__name__: scenario for scenario in (storm, recovery, failover, rolling)}
