"""Usage by tenant and day: what counts, how it is bounded, and `sandpool usage`."""

import datetime
import hashlib
import json
import os
import signal
import subprocess

import pytest

from support import BUILD, Node, Redis, Scheduler, host, outcome, unique, wait_until
from support.dashboard import Dashboard, now_ms
from support.held import HeldRun, find_process
from support.servers import AclRedis, login

DAY_MS = 86_400_000
FIGURES = ("jobs", "run_ms", "cpu_ms")
# The shell only waits, while a process that it has disowned does the work.
BUSY_ORPHAN = """
    mkfifo /tmp/.done
    (python3 -S -c 'import time
    while time.process_time() < 0.2: pass' >/tmp/.done &); cat /tmp/.done"""


def call(url, *options):
    command = [BUILD / "sandpool", "usage", "--redis", url, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def rows(url, *options):
    done = call(url, "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["usage"]


def totals(url, *options):
    """Summed over the days, since a test may run at midnight."""
    found = rows(url, *options)
    return tuple(sum(row[figure] for row in found) for figure in FIGURES)


def key(days_ago=0):
    return f"sandpool:stats:usage:{now_ms() // DAY_MS - days_ago}"


@pytest.fixture
def chat(pool):
    return pool.conversation(tenant=unique("tenant"))


@pytest.fixture
def used(pool, chat):
    return lambda: totals(pool.url, "--tenant", chat.defaults["tenant"])


def test_each_run_counts_once_with_its_time_however_it_ends(pool, chat, used):
    results = [
        chat.shell(BUSY_ORPHAN, id="first"),
        chat.shell("exit 3"),
        chat.shell("sleep 60", limits={"timeout_ms": 200}),
    ]
    with HeldRun(pool, chat) as run:
        chat.call("cancel", target=run.ticket.id)
        results.append(run.ticket.result())
    assert [result["status"] for result in results] == ["ok", "error", "timeout", "cancelled"]
    assert chat.shell(BUSY_ORPHAN, id="first")["duplicate"]
    assert outcome(chat.shell("true", id="first")) == ("rejected", "id_conflict")
    run_ms, cpu_ms = (sum(result["usage"][figure] for result in results) for figure in FIGURES[1:])
    assert used() == (4, run_ms, cpu_ms)
    assert run_ms >= 400 and cpu_ms >= 200


def test_a_transfer_in_parts_is_one_job(chat, used):
    for offset in range(10):
        assert chat.call("upload_part", upload="u", offset=offset, data=b"x")["status"] == "ok"
    file = {"path": "a", "size": 10, "sha256": hashlib.sha256(b"x" * 10).hexdigest()}
    assert chat.call("upload", upload="u", files=[file])["status"] == "ok"
    assert [chat.download("a", offset=offset, length=1) for offset in range(10)] == [b"x"] * 10
    assert used() == (2, 0, 0)


def test_a_view_that_is_refused_still_costs_its_time(chat, used):
    chat.upload({"a.png": b"\x89PNG and no more"})
    assert outcome(chat.call("view", path="a.png")) == ("rejected", "not_viewable")
    jobs, run_ms, cpu_ms = used()
    assert jobs == 1 and run_ms > 0 and cpu_ms > 0


def test_under_the_acl_a_retried_run_counts_once_on_a_full_redis(launch, folder):
    server = launch(AclRedis(folder))
    launch(Scheduler(folder, login(server.url, "scheduler")))
    node = launch(Node(folder, login(server.url, "node")))
    redis, url = server.client.redis, login(server.url, "dashboard")

    def second_sleeper(run):
        pid = find_process(node, "held-")
        return pid != run.pid and pid

    with HeldRun(node, server.client.conversation(tenant="acme")) as run:
        redis.config_set("maxmemory", 1)
        [worker] = host.with_role(node.pid, "worker")
        os.kill(worker, signal.SIGKILL)
        run.ticket.wait_until(lambda: len(run.ticket.of_type("started")) == 2)
        os.kill(wait_until(lambda: second_sleeper(run), "the second attempt"), signal.SIGPIPE)
    result = run.ticket.result()
    assert totals(url) == (1, result["usage"]["run_ms"], result["usage"]["cpu_ms"])
    dashboard = launch(Dashboard(folder, url))
    assert json.loads(dashboard.request("/api/usage").text)["usage"] == rows(url)
    [kept] = redis.keys("sandpool:stats:usage:*")
    assert 62 * DAY_MS - 60_000 < redis.pttl(kept) <= 63 * DAY_MS
    assert redis.acl_log() == []


def test_tenants_beyond_the_bound_are_summed_and_not_lost(make_pool):
    pool = make_pool()
    early = {f"early-{n}": "1 0 0" for n in range(1999)}
    for days_ago in (0, -1):
        pool.client.redis.hset(key(days_ago), mapping=early)
    for tenant in ("last", "late", "later", "last"):
        pool.conversation(tenant=tenant).list()
    found = {row["tenant"]: row["jobs"] for row in rows(pool.url, "--days", "1")}
    assert (len(found), found["last"], found[None]) == (2001, 2, 2)
    assert [row["tenant"] for row in rows(pool.url, "--days", "1", "--tenant", "last")] == ["last"]
    text = call(pool.url, "--tenant", "late").stdout
    assert "(others)  2" in text and "after a day's first 2000" in text


def test_the_command_lists_days_in_utc_and_names_what_it_cannot_read(launch, folder, monkeypatch):
    server = launch(Redis(folder))
    monkeypatch.setenv("TZ", "Pacific/Kiritimati")
    assert call(server.url).stdout == "No usage is recorded for these days.\n"
    name = key(days_ago=40)
    day = datetime.date(1970, 1, 1) + datetime.timedelta(int(name.rpartition(":")[2]))
    server.client.redis.hset(name, mapping={"a": "1 5 4", "b": "7 98765432109876 2050"})
    assert [line.split() for line in call(server.url).stdout.splitlines()[1:]] == [
        [str(day), "b", "7", "98765432109.876", "2.050"],
        [str(day), "a", "1", "0.005", "0.004"],
    ]
    assert rows(server.url, "--days", "30") == []
    assert "62 days" in call(server.url, "--days", "365").stderr
    assert {call(server.url, *o).returncode for o in (["--days", "0"], ["--tenant", "a b"])} == {2}
    server.client.redis.hset(name, "a", "1 5")
    done = call(server.url)
    assert (done.returncode, done.stdout) == (1, "") and "damaged" in done.stderr
    server.client.redis.set(name, "no hash")
    assert "WRONGTYPE" in call(server.url).stderr
