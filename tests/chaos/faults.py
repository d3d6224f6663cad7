"""The faults, and the seeded schedule that deals them out. Faults on different parties overlap."""

import collections
import contextlib
import errno
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from support import host

NODES = ("node0", "node1")
SCHEDULERS = ("scheduler0", "scheduler1")


@contextlib.contextmanager
def children(node, role):
    """Yield a function that signals a node's present workers or clerks and nothing else."""

    def send(number):
        for handle in handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, number)

    handles = []
    process = node.process
    for pid in host.with_role(process.pid, role) if process else []:
        with contextlib.suppress(ProcessLookupError):
            if host.status(pid).get("PPid") == str(process.pid):
                handles.append(os.pidfd_open(pid))
    try:
        yield send
    finally:
        for handle in handles:
            os.close(handle)


@contextlib.contextmanager
def children_paused(node, role):
    with children(node, role) as send:
        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)


@contextlib.contextmanager
def paused(daemon):
    daemon.pause()
    try:
        yield
    finally:
        daemon.resume()


def crash(daemon, seconds):
    assert daemon.process.poll() is None, f"it had died by itself:\n{daemon.logs()[-2000:]}"
    daemon.kill()
    time.sleep(seconds)
    daemon.start()


def kill(fleet, party, seconds):
    crash(fleet.daemons[party], seconds / 2)


def pause(fleet, party, seconds):
    with paused(fleet.daemons[party]):
        time.sleep(seconds)


def kill_children(role):
    def fault(fleet, party, seconds):
        """Several times over, so that some jobs use up their attempts."""
        for _ in range(3):
            with children(fleet.nodes[party], role) as send:
                send(signal.SIGKILL)
            time.sleep(seconds / 10)

    return fault


def pause_children(role):
    def fault(fleet, party, seconds):
        with children_paused(fleet.nodes[party], role):
            time.sleep(seconds / 2)

    return fault


def outstay_lease(fleet, party, seconds):
    """A node comes back without its lease while its jobs are still open on the other node."""
    other = next(node for name, node in fleet.nodes.items() if name != party)
    with children_paused(other, "worker"), children_paused(other, "clerk"):
        with paused(fleet.nodes[party]):
            time.sleep(Storm.LEASE_S * 1.5)
        time.sleep(0.2)


def fail_storage(error, chance):
    def fault(fleet, party, seconds):
        options = {"error": error, "chance": chance, "seed": round(seconds * 10**6)}
        with fleet.injected(fleet.nodes[party], **options) as calls:
            time.sleep(seconds * (2 if chance < 100 else 0.5))
        fleet.failed_calls += [call.name for call in calls if call.fate == "failed"]

    return fault


def cut(fleet, party, seconds):
    fleet.redis.proxies[party].cut()


def stall(fleet, party, seconds):
    with fleet.redis.proxies[party].stalled():
        time.sleep(seconds * 1.5)


def drop_replies(fleet, party, seconds):
    with fleet.redis.proxies[party].deaf():
        time.sleep(seconds / 4)


def kill_redis(fleet, party, seconds):
    crash(fleet.redis.server, seconds / 4)


# name: (cards in the deck, whom it may strike, what it does)
FAULTS = {
    "kill node": (1, NODES, kill),
    "pause node": (1, NODES, pause),
    "pause node past its lease": (2, NODES, outstay_lease),
    "kill worker": (3, NODES, kill_children("worker")),
    "pause worker": (1, NODES, pause_children("worker")),
    "kill clerks": (2, NODES, kill_children("clerk")),
    "pause clerks": (1, NODES, pause_children("clerk")),
    "fail some storage calls": (2, NODES, fail_storage(errno.EIO, 2)),
    "fail all storage calls": (1, NODES, fail_storage(errno.EIO, 100)),
    "fill the disk": (1, NODES, fail_storage(errno.ENOSPC, 100)),
    "kill scheduler": (2, SCHEDULERS, kill),
    "pause scheduler": (2, SCHEDULERS, pause),
    "cut connections": (2, (*NODES, *SCHEDULERS, "client"), cut),
    "stall connections": (1, NODES + SCHEDULERS, stall),
    "drop replies": (2, (*NODES, *SCHEDULERS, "client"), drop_replies),
    "kill Redis": (1, ("redis",), kill_redis),
}
DECK = [name for name, (cards, _, _) in FAULTS.items() for _ in range(cards)]


def schedule(seed):
    """Yield (fault, party, its length in leases, the gap after it) from deck after deck."""
    dice = random.Random(f"faults {seed}")
    while True:
        for name in dice.sample(DECK, len(DECK)):
            yield name, dice.choice(FAULTS[name][1]), dice.uniform(0.2, 2), dice.uniform(0, 2)


class Storm:
    """Deals out a schedule. A fault waits until its party has recovered from the last one."""

    LEASE_S = 0.8

    def __init__(self, fleet, seed, mean_gap_s):
        self.dealt = collections.Counter()
        self._fleet = fleet
        self._seed = seed
        self._mean_gap_s = mean_gap_s

    def rage_until(self, is_enough, is_ahead):
        """Return with every party running again. Between decks, it is calm while is_ahead()."""
        under_way = {}
        with ThreadPoolExecutor(8) as threads:
            for name, party, leases, gap in schedule(self._seed):
                if party in under_way:
                    under_way[party].result()
                while self.dealt.total() % len(DECK) == 0 and is_ahead():
                    time.sleep(0.05)
                if is_enough():
                    break
                strike = FAULTS[name][2]
                under_way[party] = threads.submit(strike, self._fleet, party, leases * self.LEASE_S)
                self.dealt[name] += 1
                time.sleep(gap * self._mean_gap_s)
        for fault in under_way.values():
            fault.result()
