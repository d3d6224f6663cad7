"""A node that has served many runs, good and bad, holds no more than it did at first."""

import itertools
import os

import pytest

from support import MB, PRELOADED, UNDER_GVISOR, Node, Redis, Scheduler, host
from support.idle import wait_until_idle

CONVERSATIONS = 10
GROWTH_ALLOWED_KB_A_HUNDRED = 400

# (how many in a hundred, status, language, code, limits)
MIX = [
    (30, "ok", "python", "print(1)", None),
    (25, "ok", "shell", "echo $RANDOM >log", None),
    (10, "ok", "python", "import os; open('out', 'wb').write(os.urandom(5000))", None),
    (6, "ok", "shell", "setsid sleep 60 & ln -sf log link", None),
    (5, "ok", "shell", "seq 50000", None),
    (5, "error", "python", "raise KeyError(1)", None),
    (5, "error", "python", "import os; os.kill(os.getpid(), 9)", None),
    (5, "error", "shell", "kill -SEGV $$", None),
    (3, "timeout", "python", "while True: pass", {"timeout_ms": 30}),
    (3, "timeout", "shell", "sleep 60", {"timeout_ms": 30}),
    (3, "out_of_memory", "python", "b'x' * (200 << 20)", {"memory_mb": 32}),
]


def run_hundred(chats):
    runs = [row for count, *row in MIX for _ in range(count)]
    tickets = [
        chat.start(code, language, limits=limits, stream=True)
        for chat, (_, language, code, limits) in zip(itertools.cycle(chats), runs)
    ]
    assert [ticket.result()["status"] for ticket in tickets] == [run[0] for run in runs]


def processes(daemons):
    return [pid for daemon in daemons for pid in [daemon.pid, *host.descendants(daemon.pid)]]


def in_gvisor(pid):
    return UNDER_GVISOR and "sandpool-" not in host.command_line(pid).partition(" ")[0]


def settled_holdings(scheduler, node, folder):
    wait_until_idle(node)
    pids = processes([scheduler, node])
    return {
        "processes": len(pids),
        # A parked gVisor sandbox is new each time, and has a few more or fewer of its own.
        "descriptors": sum(host.descriptor_count(pid) for pid in pids if not in_gvisor(pid)),
        "mounts": sum(host.mount_count(pid, folder) for pid in pids),
        "cgroups": len(host.node_cgroups(node.name)),
    }


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("hundreds", [4, pytest.param(20, marks=pytest.mark.full_size)])
def test_hundreds_of_runs_leak_nothing(launch, folder, hundreds):
    redis = launch(Redis(folder))
    scheduler = launch(Scheduler(folder, redis.url))
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    node = launch(Node(folder, redis.url, PRELOADED, cpus=cpus))
    chats = [redis.client.conversation() for _ in range(CONVERSATIONS)]
    for chat in chats[::2]:
        chat.upload({"ballast": bytes(MB)})

    run_hundred(chats)
    baseline = settled_holdings(scheduler, node, folder)
    early = processes([scheduler, node])
    memory = {pid: host.resident_kb(pid) for pid in early if host.command_line(pid)}
    staff = {*host.with_role(node.pid, "worker"), *host.with_role(node.pid, "clerk")}

    for _ in range(hundreds):
        run_hundred(chats)

    assert settled_holdings(scheduler, node, folder) == baseline
    lasting = memory.keys() & set(processes([scheduler, node]))
    assert staff <= lasting, "a worker or clerk was replaced"
    growth = {pid: host.resident_kb(pid) - memory[pid] for pid in lasting}
    assert max(growth.values()) < hundreds * GROWTH_ALLOWED_KB_A_HUNDRED, growth
    assert redis.client.redis.xlen("sandpool:jobs") == 0
