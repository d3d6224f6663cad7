"""Waits until a node has torn down its used cells and parked new ones, which follows a result."""

import time

from support import host
from support.client import PATIENCE_S
from support.processes import wait_until

# An idle worker's longest sleep between two chores is 25 ms:
# WARM_AFTER_MS in worker/cell/namespaces/pool.c.
REST_S = 0.05
ACTIVITY = ("State", "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")


def wait_until_idle(daemon, sweeping=False):
    """Wait until every thread beneath a node, or a pool's node, is asleep and stays so.

    A thread that is merely kept waiting by a busy machine is not asleep. On such a machine, a
    node that is `sweeping` every second may never rest, so it and its clerks are passed over.
    """
    node = host.parent(host.with_role(daemon.pid, "worker")[0])
    restless = {node, *host.with_role(daemon.pid, "clerk")} if sweeping else set()

    def is_at_rest(pid, state):
        """gVisor's kernel has many threads, and is stopped once it has parked."""
        if daemon.uses_gvisor and host.command_line(pid).startswith("runsc "):
            return any(host.status(each).get("State", "S")[0] == "T" for each in host.children(pid))
        # A stopped kernel may not have reaped or resumed one of its own processes.
        return state.startswith(("S", "T", "t", "Z") if daemon.uses_gvisor else "S")

    def activity():
        pids = set(host.descendants(node)) - restless
        if not daemon.uses_gvisor:
            pids |= {thread for pid in pids for thread in host.threads(pid)}
        statuses = {pid: host.status(pid) for pid in pids}
        return {pid: [status.get(key, "") for key in ACTIVITY] for pid, status in statuses.items()}

    def is_idle():
        before = activity()
        if not all(is_at_rest(pid, state) for pid, (state, *_) in before.items()):
            return False
        time.sleep(REST_S)
        return activity() == before

    wait_until(is_idle, "the node to fall idle", PATIENCE_S)
