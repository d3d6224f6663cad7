"""What keeps Redis from filling up, and what happens when it is full all the same."""

import msgpack
import pytest
from redis.exceptions import OutOfMemoryError

from support import MB, Node, Redis, Scheduler, outcome, wait_until
from support.held import HeldRun

KB = 1 << 10


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


@pytest.fixture(scope="module")
def small_replies(make_module_pool):
    return make_module_pool({"limits.replies_mb": 1, "limits.output_chars": 100_000})


@pytest.fixture
def empty_replies(small_replies):
    """That pool, with no reply counted against its budget."""
    server = small_replies.client.redis
    server.delete("sandpool:ledger:bytes", *server.keys("sandpool:ledger:*"))
    return small_replies


def upload(chat, size, **fields):
    return chat.send("upload", files=[{"path": "data", "data": bytes(size)}], **fields)


def trial(chat, size):
    """Send a job of that size which is not journalled, and so is cancelled even with no node."""
    return chat.start(":", "shell", stdin=bytes(size), commit=False)


def assert_accepted(ticket):
    assert ticket.wait_for("accepted")
    return ticket


def assert_overloaded(ticket, setting):
    (result,) = ticket.events()
    assert outcome(result) == ("rejected", "overloaded")
    assert setting in result["error"]["message"]
    assert result["retry_after_ms"] == result["error"]["retry_after_ms"] > 0


def used_memory(redis):
    """Return the bytes in use, less the buffers of connections, which come and go."""
    info = redis.client.redis.info("memory")
    return info["used_memory"] - info["mem_clients_normal"]


def test_a_full_queue_refuses_a_job_and_serves_its_resend(launch, folder, redis):
    launch(Scheduler(folder, redis.url, {"limits.queued_jobs": 3}))
    chats = [redis.client.conversation(tenant=f"tenant-{n}") for n in range(4)]
    waiting = [assert_accepted(upload(chat, 1)) for chat in chats[:3]]
    job = chats[3].job("run", language="shell", code="echo once >>log")
    assert_overloaded(redis.client.send(job), "limits.queued_jobs")
    assert redis.client.redis.xlen("sandpool:jobs") == 3

    launch(Node(folder, redis.url))

    assert {ticket.result()["status"] for ticket in waiting} == {"ok"}
    assert redis.client.result(job)["status"] == "ok"
    assert chats[3].download("log") == b"once\n"


def test_a_tenant_at_its_limit_is_refused_alone_and_can_cancel_to_make_room(launch, folder, redis):
    launch(Scheduler(folder, redis.url, {"limits.tenant_queued_jobs": 2}))
    greedy = redis.client.conversation(tenant="greedy")
    waiting = [assert_accepted(send(greedy, 1)) for send in (upload, trial)]
    assert_overloaded(upload(redis.client.conversation(tenant="greedy"), 1), "tenant_queued_jobs")
    assert_accepted(upload(redis.client.conversation(tenant="modest"), 1))
    assert greedy.call("cancel", target=waiting[1].id)["cancelled"]
    assert_accepted(upload(greedy, 1))


@pytest.mark.parametrize(
    ("settings", "maxmemory", "size"),
    [({"limits.queued_mb": 1}, 0, 400 * KB), ({}, 20 * MB, 3 * MB)],
    ids=["queued_mb", "maxmemory"],
)
def test_the_queue_is_bounded_in_bytes(launch, folder, redis, settings, maxmemory, size):
    redis.client.redis.config_set("maxmemory", maxmemory)
    launch(Scheduler(folder, redis.url, settings))
    chat = redis.client.conversation()
    waiting = [assert_accepted(send(chat, size)) for send in (trial, upload)]
    assert_overloaded(upload(chat, size), "limits.queued_mb")
    assert_accepted(upload(chat, 1))
    assert chat.call("cancel", target=waiting[0].id)["cancelled"]
    assert_accepted(upload(chat, size))


def test_a_successor_with_lower_limits_keeps_what_was_accepted(launch, folder, redis):
    chat = redis.client.conversation()
    with Scheduler(folder, redis.url):
        waiting = [assert_accepted(upload(chat, 1)) for _ in range(3)]
    launch(Scheduler(folder, redis.url, {"limits.queued_jobs": 1}))
    assert_overloaded(upload(chat, 1), "limits.queued_jobs")
    assert [ticket.poll() for ticket in waiting] == [["accepted"]] * 3


def test_output_is_trimmed_before_any_result(small_replies):
    client = small_replies.client
    quiet, loud = client.conversation(), client.conversation()
    quiet.upload({"data": bytes(700 * KB)})
    quiet.download("data")
    kept = client.replies(quiet.name)
    code = "printf '%07000d' 0"
    tickets = [loud.start(code, "shell", stream=True) for _ in range(28)]
    tickets[-1].result()

    events = client.replies(loud.name)
    with_output = {event["id"] for event in events if event["type"] == "output"}
    assert tickets[0].id not in with_output
    assert tickets[-1].id in with_output
    assert [e["id"] for e in events if e["type"] == "result"] == [ticket.id for ticket in tickets]
    assert client.replies(quiet.name) == kept


def test_large_results_make_way_and_a_cursor_still_sees_the_next(small_replies):
    client = small_replies.client
    chat = client.conversation()
    chat.upload({"data": bytes(300 * KB)})
    tickets = []
    for _ in range(12):
        tickets.append(chat.send("download", path="data"))
        assert len(tickets[-1].result()["data"]) == 300 * KB
    entries = [ticket.result_entry for ticket in tickets]
    assert entries == sorted(set(entries))
    kept = [event["id"] for event in client.replies(chat.name) if "data" in event]
    assert 0 < len(kept) <= 3
    assert kept == [ticket.id for ticket in tickets[-len(kept) :]]


def test_ids_go_on_from_where_they_were_when_the_budget_empties_a_stream(small_replies):
    client = small_replies.client
    chat, other = client.conversation(), client.conversation()
    key, ahead = client.reply_key(chat.name), 4_000_000_000_000
    # An id far ahead of the clock shows whether the stream was kept or made anew.
    client.redis.xadd(key, {"id": "", "event": ""}, id=f"{ahead}-0", maxlen=0, approximate=False)
    chat.upload({"data": bytes(MB)})
    first = chat.send("download", path="data")
    first.result()
    other.upload({"data": bytes(MB)})
    other.download("data")
    assert not any("data" in event for event in client.replies(chat.name))
    second = chat.send("list")
    second.result()
    assert second.result_entry > first.result_entry > (ahead, 0)


def test_old_replies_expire_from_a_stream_that_stays_in_use(launch, folder, redis):
    launch(Scheduler(folder, redis.url, {"reply_ttl_s": 2}))
    chat = redis.client.conversation()
    server = redis.client.redis

    def answered():
        ticket = chat.send("cancel", target="nothing")
        wait_until(lambda: not server.xlen("sandpool:jobs"), "the job to be answered")
        return ticket.id

    first = answered()

    def is_gone():
        latest = answered()
        ids = [event["id"] for event in redis.client.replies(chat.name)]
        return latest in ids and first not in ids

    wait_until(is_gone, "the first reply to expire")


def test_redis_returns_to_its_baseline_after_jobs_that_nobody_reads(launch, folder, redis):
    settings = {"reply_ttl_s": 1, "log_jobs": False, "lease_ms": 60_000}
    launch(Scheduler(folder, redis.url, settings))
    launch(Node(folder, redis.url, settings))
    server = redis.client.redis
    # Redis keeps a latency histogram for each command that it has seen.
    server.config_set("latency-tracking", "no")
    server.config_set("slowlog-max-len", 0)

    def send_and_forget(count):
        with server.pipeline(transaction=False) as pipeline:
            for n in range(count):
                chat = redis.client.conversation(tenant=f"tenant-{n}")
                run = chat.job("run", language="shell", code="echo unread", stream=True)
                job = chat.job("list") if n % 250 else run
                pipeline.xadd("sandpool:jobs", {"job": msgpack.packb(job)})
            pipeline.execute()
        wait_until(lambda: server.xlen("sandpool:jobs") == 0, "the jobs to finish", 300)
        wait_until(lambda: server.get("sandpool:ledger:bytes") == b"0", "the ledgers to empty")
        wait_until(lambda: not server.keys("sandpool:reply:*"), "the replies to expire")

    def lasting_keys():
        return {key for key in server.scan_iter() if server.pttl(key) == -1}

    send_and_forget(10)
    wait_until(lambda: server.exists("sandpool:stats:store"), "the node to measure its store", 120)
    keys, baseline = lasting_keys(), used_memory(redis)
    send_and_forget(5000)
    assert server.info("stats")["expired_keys"] >= 5000
    assert lasting_keys() == keys
    wait_until(lambda: used_memory(redis) < baseline + 256 * KB, "Redis's memory to return")


def test_a_full_redis_keeps_its_leases_and_drains(launch, folder, redis):
    settings, server = {"lease_ms": 60_000, "limits.timeout_ms": 300_000}, redis.client.redis
    server.config_set("maxmemory", 16 * MB)
    scheduler = launch(Scheduler(folder, redis.url, settings))
    node = launch(Node(folder, redis.url, settings))
    chat = redis.client.conversation()
    with HeldRun(node, chat) as held:
        tickets = [chat.start(f"echo {n} >>log", "shell") for n in range(5)]
        tickets.append(assert_accepted(chat.send("download", path="log")))
        server.setrange("ballast", 20 * MB, "x")
        with pytest.raises(OutOfMemoryError):
            chat.send("list")

        ((member, expiry),) = server.zrange("sandpool:leases", 0, -1, withscores=True)
        term_ends = server.pexpiretime("sandpool:scheduler")
        wait_until(lambda: server.zscore("sandpool:leases", member) > expiry, "the node to renew")
        wait_until(
            lambda: server.pexpiretime("sandpool:scheduler") > term_ends, "the scheduler to renew"
        )
        scheduler.restart()
        assert held.release()["status"] == "ok"

    assert tickets[-1].result()["data"] == b"0\n1\n2\n3\n4\n"
    assert len(held.ticket.of_type("started")) == 1
    assert server.xlen("sandpool:jobs") == 0
    with pytest.raises(OutOfMemoryError):
        chat.send("list")


def test_a_pool_starts_on_a_redis_that_jobs_have_filled_and_answers_them_all(launch, folder, redis):
    redis.client.redis.config_set("maxmemory", 16 * MB)
    tickets = []
    with pytest.raises(OutOfMemoryError):
        tickets.extend(upload(redis.client.conversation(), 500 * KB) for _ in range(100))

    launch(Node(folder, redis.url))
    launch(Scheduler(folder, redis.url))

    outcomes = {outcome(ticket.result()) for ticket in tickets}
    assert outcomes == {("ok", None), ("rejected", "overloaded")}
    assert redis.client.conversation().output("echo room", "shell") == "room\n"


def is_accepted(ticket):
    ticket.wait_until(lambda: ticket.seen)
    return ticket.seen[0]["type"] == "accepted"


def fill(chat, size, most=40):
    """Upload until the tenant is refused, and return how many uploads were accepted."""
    for count in range(most):
        ticket = upload(chat, size)
        if not is_accepted(ticket):
            assert outcome(ticket.result()) == ("rejected", "overloaded")
            return count
    raise AssertionError("the tenant was never refused")


@pytest.mark.parametrize(
    ("settings", "maxmemory"),
    [({"limits.queued_mb": 16}, 0), ({}, 40 * MB)],
    ids=["queued_mb", "maxmemory"],
)
def test_tenants_that_queue_many_bytes_are_refused_alone(
    launch, folder, redis, settings, maxmemory
):
    redis.client.redis.config_set("maxmemory", maxmemory)
    launch(Scheduler(folder, redis.url, settings))
    size = 750 * KB
    greedy = [redis.client.conversation(tenant=f"greedy-{n}") for n in range(4)]
    assert fill(greedy[0], size) * size >= 8 * MB
    assert all(fill(chat, size) for chat in greedy[1:])
    assert_overloaded(upload(greedy[0], size), "kept for other tenants")
    for chat in greedy:
        fill(chat, 20 * KB)
    modest = redis.client.conversation(tenant="modest")
    assert_accepted(modest.send("list"))
    assert_accepted(upload(modest, size))


def test_tenants_that_queue_many_jobs_are_refused_alone(launch, folder, redis):
    launch(Scheduler(folder, redis.url, {"limits.queued_jobs": 40}))
    greedy = [redis.client.conversation(tenant=f"greedy-{n}") for n in range(4)]
    counts = [fill(chat, 1) for chat in greedy]
    assert counts[0] == 20
    assert all(counts)
    assert_overloaded(upload(greedy[0], 1), "limits.queued_jobs")
    assert_accepted(redis.client.conversation(tenant="modest").send("list"))


def test_one_job_larger_than_the_queue_does_not_shut_others_out(launch, folder, redis):
    launch(Scheduler(folder, redis.url, {"limits.queued_mb": 1}))
    greedy, modest = (redis.client.conversation(tenant=name) for name in ("greedy", "modest"))
    assert_accepted(upload(greedy, 2 * MB))
    assert_overloaded(upload(greedy, 100 * KB), "limits.queued_mb")
    assert_accepted(upload(modest, 100 * KB))


def leave_unread(client, tenant):
    """Return a conversation whose stream holds events of every kind, and those events."""
    chat = client.conversation(tenant=tenant)
    chat.upload({"data": bytes(80 * KB)})
    chat.download("data")
    chat.shell("echo live", stream=True)
    return chat, client.replies(chat.name)


def reply_bytes(pool):
    return int(pool.client.redis.get("sandpool:ledger:bytes"))


@pytest.mark.parametrize("tenant", ["owner", "another"])
def test_a_result_larger_than_the_budget_goes_before_any_other(empty_replies, tenant):
    pool = empty_replies
    quiet, kept = leave_unread(pool.client, tenant)
    chat = pool.conversation(tenant="owner")
    chat.upload({"data": bytes(2 * MB)})
    assert chat.download("data") == bytes(2 * MB)
    chat.list()
    assert pool.client.replies(quiet.name) == kept
    wait_until(lambda: reply_bytes(pool) <= MB, "the large result to go")
    assert pool.client.replies(quiet.name) == kept


def flood_with_large(chat):
    chat.upload({"data": bytes(200 * KB)})
    for _ in range(12):
        chat.download("data")


def flood_with_small(chat):
    chat.upload({"data": bytes(30 * KB)})
    for _ in range(70):
        chat.download("data")


def flood_with_output(chat):
    for _ in range(15):
        chat.shell("printf '%090000d' 0", stream=True)


def flood_with_refusals(chat):
    for _ in range(400):
        chat.client.conversation(**chat.defaults).call("no-such-op")


@pytest.mark.parametrize(
    "flood", [flood_with_large, flood_with_small, flood_with_output, flood_with_refusals]
)
def test_a_tenant_that_floods_replies_loses_only_its_own(empty_replies, flood):
    pool = empty_replies
    quiet, kept = leave_unread(pool.client, "quiet")
    flood(pool.conversation(tenant="loud"))
    assert pool.client.replies(quiet.name) == kept
    wait_until(lambda: MB / 2 < reply_bytes(pool) <= MB, "the replies to fit their budget")


def test_replies_in_the_ledgers_of_a_released_pool_make_way(launch, folder, redis):
    server = redis.client.redis
    entry = server.xadd(
        "sandpool:reply:old", {"event": bytes(MB)}, id=f"{server.time()[0] - 60}000-0"
    )
    server.rpush("sandpool:ledger:large", b"old %s %d" % (entry, MB))
    server.set("sandpool:ledger:bytes", MB)
    launch(Scheduler(folder, redis.url, {"limits.replies_mb": 1}))
    assert redis.client.conversation().call("cancel", target="nothing")["status"] == "ok"
    assert server.xlen("sandpool:reply:old") == 0


def test_replies_stay_bounded_under_an_acl_without_sorted_sets(launch, folder, redis):
    server = redis.client.redis
    server.execute_command("ACL", "SETUSER", "default", "-zincrby", "-zrange")
    launch(Scheduler(folder, redis.url, {"limits.replies_mb": 1}))
    flood_with_refusals(redis.client.conversation())
    wait_until(lambda: int(server.get("sandpool:ledger:bytes")) <= MB, "replies to be dropped")
