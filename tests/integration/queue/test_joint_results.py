"""Results that reach a node together go to Redis in one call, and each counts as if alone."""

import os
import signal

from support import host, outcome, wait_until
from support.processes import pause

JOBS = 11
# Seven such results are more than one call has room for.
PADDING = 10_000


def counts(server, pattern):
    totals = {}
    for key in server.keys(pattern):
        for field, value in server.hgetall(key).items():
            totals[field.decode()] = totals.get(field.decode(), 0) + int(value)
    return totals


def sum_of(totals, start):
    return sum(n for field, n in totals.items() if field.startswith(start) and "sum" not in field)


def is_asleep(pid):
    return host.status(pid)["State"].startswith("S")


def finish_together(pool, send):
    """Stop the clerks until each has a job, and then the node until each has answered."""
    server = pool.client.redis
    clerks = host.with_role(pool.pid, "clerk")
    node = host.parent(clerks[0])
    try:
        pause(*clerks)
        tickets = send()
        wait_until(lambda: server.hlen("sandpool:attempts") == JOBS, "the assignments")
        wait_until(lambda: has_read_all(server) and is_asleep(node), "the node to hand them on")
        pause(node)
        for pid in clerks:
            os.kill(pid, signal.SIGCONT)
        wait_until(lambda: all(map(is_asleep, clerks)), "the clerks to answer")
    finally:
        for pid in (*clerks, node):
            os.kill(pid, signal.SIGCONT)
    return [ticket.result() for ticket in tickets]


def has_read_all(server):
    """The scheduler and the node both wait for more."""
    return server.info("clients")["blocked_clients"] == 2


def test_each_of_many_results_is_published_counted_and_charged(make_pool):
    pool = make_pool({"clerks": JOBS, "lease_ms": 600_000})
    server = pool.client.redis
    chats = [pool.conversation(tenant=f"tenant-{n % 2}") for n in range(JOBS)]
    for chat in chats:
        chat.upload({"name": chat.name.ljust(PADDING)})
    before, minutes = counts(server, "sandpool:stats"), counts(server, "sandpool:stats:minute:*")
    server.config_resetstat()

    def send():
        lost = [chat.send("read", path="absent", priority="batch") for chat in chats[:3]]
        return lost + [chat.send("download", path="name") for chat in chats[3:]]

    results = finish_together(pool, send)

    assert [outcome(result) for result in results[:3]] == [("rejected", "not_found")] * 3
    assert [result["data"].decode().strip() for result in results[3:]] == [
        c.name for c in chats[3:]
    ]
    assert 2 <= server.info("commandstats")["cmdstat_hdel"]["calls"] < JOBS
    totals = counts(server, "sandpool:stats")
    added = {field: n - before.get(field, 0) for field, n in totals.items()}
    assert (added["jobs:read:rejected"], added["errors:not_found"]) == (3, 3)
    assert added["jobs:download:ok"] == sum_of(added, "wait:interactive:") == JOBS - 3
    assert sum_of(added, "wait:batch:") == 3
    narrow = sum_of(counts(server, "sandpool:stats:minute:*"), "wait_ms:")
    assert (narrow - sum_of(minutes, "wait_ms:")) // 10**12 == JOBS
    for tenant in ("tenant-0", "tenant-1"):
        lines = server.lrange(f"sandpool:ledger:small:{tenant}", 0, -1)
        own = [chat.name for chat in chats if chat.defaults["tenant"] == tenant]
        assert len(lines) == sum(len(pool.client.replies(name)) for name in own)
        charged = sum(int(line.split()[-1]) for line in lines)
        assert server.zscore("sandpool:ledger:tenants", tenant) == charged
    (stream,) = server.keys("sandpool:node:*")
    assert server.xlen(stream) == server.xlen("sandpool:jobs") == 0
    assert not server.exists("sandpool:attempts")
    # The scheduler has heard of each, or its conversation's next job would wait for ever.
    assert all(chat.list() for chat in chats)
