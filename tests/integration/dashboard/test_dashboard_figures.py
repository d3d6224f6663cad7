"""The figures of the snapshot, the metrics and `sandpool status`, against known inputs."""

import math
import random
import time

import msgpack
import pytest

from support import Redis, Scheduler, wait_until
from support.dashboard import Dashboard, Figures, disk, now_ms
from support.servers import AclRedis, login, status

MINUTE_MS, HOUR_MS = 60_000, 3_600_000


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


@pytest.fixture
def dashboard(launch, folder, redis):
    return launch(Dashboard(folder, redis.url))


@pytest.fixture
def figures(redis):
    return Figures(redis)


def assert_true_to(times, shown):
    for name, share in {"p50": 0.5, "p95": 0.95, "p99": 0.99}.items():
        truth = sorted(times)[math.ceil(share * len(times)) - 1]
        assert shown[name] == pytest.approx(truth, rel=0.08), name
        assert shown[name] <= max(times)


def test_two_equal_runs_read_as_what_they_took(redis, figures, dashboard):
    figures.times([10_200, 10_200])
    points = dashboard.snapshot()["series"]["points"]
    assert [p["run_ms"] for p in points if p["run_ms"]] == [
        {"p50": 10200, "p95": 10200, "p99": 10200}
    ]
    assert "runs     p50 10.2 s, p95 10.2 s, p99 10.2 s, max 10.2 s" in status(redis.url).stdout
    metrics = dashboard.metrics()
    assert metrics['recent_run_seconds{percentile="p99"}'] == 10.2
    assert metrics['job_run_seconds_bucket{priority="interactive",le="30"}'] == 2


def test_percentiles_are_close_and_never_above_the_slowest(figures, dashboard):
    chance, start = random.Random(1), now_ms() // MINUTE_MS - 50
    minutes = [[ms] for ms in [0, 1, 2, 3, 13, 999, 300_001, 30 * 24 * HOUR_MS]]
    minutes += [list(range(40)), [1] * 999 + [30_000], [86_400_000] * 20_000]
    minutes += [
        [int(chance.lognormvariate(n / 2, 1 + n % 3)) for _ in range(chance.randint(2, 300))]
        for n in range(30)
    ]
    for n, times in enumerate(minutes):
        figures.times(times, (start + n) * MINUTE_MS)
    series = dashboard.snapshot()["series"]
    points = {point["time_ms"] // MINUTE_MS - start: point for point in series["points"]}
    everything = [ms for times in minutes for ms in times]
    for key in "wait_ms", "run_ms":
        for n, times in enumerate(minutes):
            assert_true_to(times, points[n][key])
        hour = series["periods"][-1][key]
        assert_true_to(everything, hour)
        assert hour["count"] == len(everything)
        assert 0.92 * max(everything) <= hour["max"] <= max(everything)


def test_a_minute_with_only_wide_buckets_reads_as_their_least(figures, dashboard):
    figures.redis.hset(f"sandpool:stats:minute:{now_ms() // MINUTE_MS}", "run:30000", 2)
    assert dashboard.snapshot()["series"]["periods"][0]["run_ms"]["p99"] == 10_001


def test_jobs_have_their_age_while_no_scheduler_runs(folder, redis, figures, dashboard):
    with Scheduler(folder, redis.url):
        wait_until(lambda: figures.redis.exists("sandpool:stats:queue"), "a census of nothing")
    began = now_ms()
    running = figures.waiting(began - 9 * HOUR_MS)
    figures.node("a")
    figures.redis.delete("sandpool:scheduler")
    record = {"node": "id-a", "since": began, "attempt": 1, "job": {"lane": 1, "id": "job"}}
    figures.redis.hset("sandpool:attempts", running, msgpack.packb(record))
    others = [None, True, -1, 2**40, 0.5, "é" * 300, {"tenant": "inner"}, list(range(20))]
    files = [{"path": "a", "data": b"\xc1" * 70_000}, msgpack.ExtType(1, b"abcd"), *others]
    figures.waiting(began - 5 * HOUR_MS, files=files, tenant="acme", priority="batch")
    figures.waiting(began - 3 * HOUR_MS)
    for broken in [b"", b"not a job", b"\x81\xa1a\xdd\xff\xff\xff\xff", b"\xdf" + b"\xff" * 9]:
        redis.client.add(broken)

    snapshot, metrics = dashboard.snapshot(), dashboard.metrics()
    rows = {(r["tenant"], r["priority"], r["oldest_ms"] // HOUR_MS) for r in snapshot["tenants"]}
    assert rows == {("acme", "batch", 5), ("default", "interactive", 3)}
    assert 0 <= snapshot["oldest_ms"] - 5 * HOUR_MS <= now_ms() - began
    assert (snapshot["queued"], snapshot["uncounted"]) == (6, 4)
    assert metrics["jobs_queued_oldest_age_seconds"] // 3600 == 5
    assert metrics['queue_oldest_age_seconds{priority="interactive"}'] // 3600 == 3
    table = status(redis.url).stdout
    assert "oldest     5" in table
    assert "(4 waiting, of a priority that is not known yet)" in table


def test_a_user_who_may_not_read_jobs_gets_their_age_from_a_node(launch, folder):
    server = launch(AclRedis(folder))
    figures = Figures(server)
    dashboard = launch(Dashboard(folder, login(server.url, "dashboard")))
    figures.waiting(now_ms() - HOUR_MS, tenant="acme")
    snapshot = dashboard.snapshot()
    assert (snapshot["oldest_ms"], snapshot["uncounted"]) == (None, 1)
    assert math.isnan(dashboard.metrics()["jobs_queued_oldest_age_seconds"])
    assert "oldest     not known" in status(login(server.url, "dashboard")).stdout

    Figures(server, "node").run("survey_if_due()")
    snapshot = dashboard.snapshot()
    assert (snapshot["oldest_ms"] // HOUR_MS, snapshot["tenants"][0]["tenant"]) == (1, "acme")
    Figures(server, "scheduler").run("put_off_survey()")
    assert dashboard.snapshot()["oldest_ms"] is None
    assert figures.redis.acl_log() == []


def test_no_flood_pushes_a_failure_of_another_kind_out(redis, figures, dashboard):
    then = now_ms() - HOUR_MS
    figures.failures(1, "internal_error", "storage", then, id="fault", conversation="gone")
    figures.failures(1, "error", "nonzero_exit", then + 1, id="program")
    figures.failures(60, "rejected", "not_found")
    snapshot = dashboard.snapshot()
    assert (len(snapshot["failures"]), snapshot["failures_cut"]) == (62, False)
    assert [row["id"] for row in snapshot["failures"][:2]] == ["not_found-59", "not_found-58"]

    for status_, code in [("error", "nonzero_exit"), ("internal_error", "storage")]:
        figures.failures(600, status_, code, tenant="noisy")
    for n in range(150):
        figures.failures(9, "rejected", "overloaded", tenant=f"t{n}")
    snapshot = dashboard.snapshot()
    assert [row["id"] for row in snapshot["failures"][-2:]] == ["program", "fault"]
    assert snapshot["failures_cut"]
    assert 400 < len(snapshot["failures"]) <= 500
    table = status(redis.url).stdout
    assert " fault " in table
    assert " program " in table
    assert time.strftime("%H:%M:%S", time.localtime(then // 1000)) in table
    assert "there were more" in table

    figures.results([{"op": "end", "conversation": "gone", "erase_replies": True}])
    assert dashboard.snapshot()["failures"][-1]["id"] == "program"


def test_the_store_is_judged_by_share_and_amount(redis, figures, dashboard):
    figures.report("no-member", **disk(0, 40))
    figures.node("roomy", **disk(900, 1000))
    levels = {"ok": [], "low": ["warning"], "full": ["error"], "error": ["error"]}
    for report, state, words in [
        (disk(4.1, 40), "ok", "4.1 GB of 40.0 GB free"),
        (disk(21, 8000), "ok", "21.0 GB of 8000.0 GB free"),
        (disk(1 / 128, 1 / 64), "ok", "8.0 MB of 16.0 MB free"),
        (disk(500, 8000, 2_000_000, 500_000_000), "ok", "500.0 GB"),
        (disk(3.9, 40), "low", "3.9 GB of 40.0 GB free"),
        (disk(19, 8000), "low", "19.0 GB"),
        (disk(500, 800, 90_000, 1_000_000), "low", "90000 of 1000000 inodes"),
        (disk(0.5, 8000), "full", "512.0 MB"),
        (disk(0, 1 / 64), "full", "0.0 MB of 16.0 MB free"),
        (disk(500, 800, 0, 1_000_000), "full", "0 of 1000000 inodes"),
        ({"error": "no answer\x1b"}, "error", "no answer\\x1b"),
    ]:
        figures.node("tight", **report)
        snapshot, metrics = dashboard.snapshot(), dashboard.metrics()
        assert [problem["level"] for problem in snapshot["problems"]] == levels[state], report
        assert snapshot["healthy"] == ("error" not in levels[state])
        assert (report | {"state": state}).items() <= snapshot["store"].items()
        assert metrics[f'store_nodes{{state="{state}"}}'] == (2 if state == "ok" else 1)
        assert metrics["store_free_bytes"] == report.get("free_bytes", 900 * 2**30)
        assert f"store      {words}" in status(redis.url).stdout
        assert dashboard.request("/healthz").status == 200


def test_a_missing_broken_or_old_report_is_no_figure_of_today(figures, dashboard):
    figures.node("a")
    for report in [b"", b"\xc1", b"\x05", b"\x80"]:
        figures.redis.hset("sandpool:stats:store", "a", report)
        snapshot = dashboard.snapshot()
        assert (snapshot["store"], snapshot["problems"]) == (None, [])
    assert math.isnan(dashboard.metrics()["store_free_bytes"])
    figures.report("a", time_ms=now_ms() - HOUR_MS, **disk(30, 40))
    assert "has not reported" in dashboard.snapshot()["problems"][0]["text"]
    figures.redis.zadd("sandpool:leases", {"id-a": 1})
    assert dashboard.snapshot()["store"] is None


def test_memory_that_redis_does_not_report_is_no_fault_and_no_figure(redis, figures, dashboard):
    figures.node("a")
    figures.redis.hset("sandpool:config", "maxmemory", 2**30)
    figures.redis.execute_command("ACL", "SETUSER", "default", "-info")
    snapshot = dashboard.snapshot()
    assert (snapshot["problems"], snapshot["redis"]["used_bytes"]) == ([], None)
    assert math.isnan(dashboard.metrics()["redis_used_bytes"])
    assert "redis      memory not reported\n" in status(redis.url).stdout
