"""The dashboard's server, its snapshot, and the verbs `status` and `explain`."""

import base64
import contextlib
import json
import os
import select
import socket
import subprocess

import msgpack
import pytest

from support import BUILD, ROOT, Node, Redis, Scheduler, wait_until
from support.dashboard import Dashboard
from support.held import HeldRun
from support.servers import AclRedis, login, status

LEASE = {"lease_ms": 5000}
MARKUP = '<b>"bold"</b> \x1b[2J'


def explain(url, *words):
    command = [BUILD / "sandpool", "explain", "--redis", url, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def problems(snapshot):
    return " ".join(problem["text"] for problem in snapshot["problems"])


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


def test_it_serves_the_page_and_nothing_else(launch, folder, redis):
    dashboard = launch(Dashboard(folder, redis.url))
    web = ROOT / "ops/command/dashboard/web"
    page = dashboard.request("/")
    assert page.text == (web / "index.html").read_text()
    assert "script-src 'self';" in page.headers["Content-Security-Policy"]
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
    for file in (file for file in web.iterdir() if file.suffix in types):
        assert dashboard.request(f"/{file.name}").headers.get_content_type() == types[file.suffix]
    assert dashboard.request("/../server.c").status == 404
    assert dashboard.request("/api/status", "POST").status == 405
    assert dashboard.request("/healthz", "HEAD").status == 200


def test_without_a_token_only_local_names_are_answered(launch, folder, redis):
    dashboard = launch(Dashboard(folder, redis.url))
    for host in ["localhost", "LOCALHOST:80", "127.0.0.1:9", "[::1]:9"]:
        assert dashboard.request("/healthz", Host=host).status == 200
    for host in ["other.example", "localhost.example", "127.0.0.1.example:80", "[::1", ""]:
        assert dashboard.request("/api/status", Host=host).status == 403


@pytest.mark.parametrize("source", ["file", "environment"])
def test_a_token_guards_every_path(launch, folder, redis, source):
    (folder / "token").write_text("hush\n")
    options = ["--token-file", folder / "token"] if source == "file" else []
    env = {"SANDPOOL_DASHBOARD_TOKEN": "wrong" if options else "hush"}
    dashboard = launch(Dashboard(folder, redis.url, *options, env=env))
    basic = "Basic " + base64.b64encode(b"anyone:hush").decode()
    for path in ["/", "/api/status", "/metrics", "/healthz"]:
        assert dashboard.request(path).headers["WWW-Authenticate"].startswith("Basic")
        for wrong in ["Bearer wrong", "Bearer hus", "Bearer hush2", "Bearer ", "Basic !", "hush"]:
            assert dashboard.request(path, Authorization=wrong).status == 401
        for right in ["Bearer hush", basic]:
            assert dashboard.request(path, Authorization=right, Host="ops.example").status == 200


def test_a_wrong_start_names_its_cause(launch, folder, redis):
    taken = launch(Dashboard(folder, redis.url)).address
    causes = {"0.0.0.0:0": "needs a token", "9180": "HOST:PORT", taken: "already in use"}
    for listen, cause in causes.items():
        assert cause in Dashboard(folder, redis.url, listen=listen).refusal()
    (folder / "empty").touch()
    for name, cause in {"empty": "is empty", "absent": "No such file"}.items():
        assert cause in Dashboard(folder, redis.url, "--token-file", folder / name).refusal()


def test_it_says_when_redis_is_down_and_recovers(launch, folder, redis):
    dashboard = launch(Dashboard(folder, redis.url))
    assert dashboard.metrics()["up"] == 1
    redis.restart()
    wait_until(lambda: dashboard.metrics()["up"] == 1, "a new connection")
    for lose, regain in [(redis.stop, redis.start), (redis.pause, redis.resume)]:
        lose()
        assert dashboard.request("/healthz").status == 503
        assert dashboard.metrics() == {"up": 0}
        snapshot = dashboard.snapshot()
        assert snapshot.keys() == {"redis", "healthy", "problems"}
        assert (snapshot["redis"]["up"], snapshot["healthy"]) == (False, False)
        regain()
        wait_until(lambda: dashboard.request("/healthz").status == 200, "the recovery")


@pytest.mark.parametrize(
    ("count", "descriptors", "kept"), [(300, 1024, 300), (900, 1024, 490), (300, 64, 15)]
)
def test_slow_connections_do_not_keep_others_out(launch, folder, redis, count, descriptors, kept):
    dashboard = Dashboard(folder, redis.url)
    dashboard.command[:0] = ["prlimit", f"--nofile={descriptors}"]
    host, port = launch(dashboard).address.split(":")
    starts = [b"", b"GET /hea", b"GET / HTTP/1.1\r\nHost: localhost\r\nX-Slow: "]
    starts.append(b"GET / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\n")
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(socket.create_connection((host, port))) for _ in range(count)]
        for drip in range(3):
            for n, each in enumerate(slow):
                with contextlib.suppress(ConnectionError):
                    each.send(b"a" if drip else starts[n % len(starts)])
            assert dashboard.request("/healthz").status == 200
        # The idle limit must not be what made room.
        assert not select.select(slow[-kept:], [], [], 0)[0]
    assert dashboard.request("/healthz").status == 200
    wait_until(lambda: len(os.listdir(f"/proc/{dashboard.pid}/fd")) < 16, "their sockets to close")


def test_depths_are_by_priority_and_tenant_and_capped(launch, folder, redis):
    dashboard = launch(Dashboard(folder, redis.url))
    assert "No scheduler" in problems(dashboard.snapshot())
    for tenant in [f"t{n}" for n in range(60)] + ["deep"] * 3:
        priority = "batch" if tenant == "deep" else "interactive"
        redis.client.conversation(tenant=tenant, priority=priority).start("pass")
    launch(Scheduler(folder, redis.url, LEASE))

    def census_total():
        census = msgpack.unpackb(redis.client.redis.get("sandpool:stats:queue") or b"\x80")
        return sum(row["queued"] for row in census.get("priorities", []))

    wait_until(lambda: census_total() == 63, "the census", 60)
    snapshot = dashboard.snapshot()
    assert [row["queued"] for row in snapshot["priorities"]] == [60, 3]
    assert 0 <= snapshot["priorities"][1]["oldest_ms"] <= snapshot["priorities"][0]["oldest_ms"]
    deepest = {"tenant": "deep", "priority": "batch", "queued": 3}
    assert deepest.items() < snapshot["tenants"][0].items()
    assert len(snapshot["tenants"]) == 50
    assert status(redis.url).stdout.startswith("Not healthy\n  error: No node is taking jobs")


def test_the_read_only_user_follows_jobs_and_a_lost_node(launch, folder):
    server = launch(AclRedis(folder))
    reader = login(server.url, "dashboard")
    scheduler = launch(Scheduler(folder, login(server.url, "scheduler"), LEASE))
    node = launch(Node(folder, login(server.url, "node"), LEASE))
    dashboard = launch(Dashboard(folder, reader))
    chat = server.client.conversation(tenant="acme", explain=MARKUP, trace="trace-1")
    assert chat.shell("echo private; private-command")["status"] == "error"
    sleeper = launch(HeldRun(node, chat, before="# private")).ticket
    sleeper.wait_for("started")

    snapshot, table = dashboard.snapshot(), status(reader).stdout
    # The machine's own disk may be low.
    assert [p for p in snapshot["problems"] if "store's disk" not in p["text"]] == []
    (job,), (failure,) = snapshot["nodes"][0]["jobs"], snapshot["failures"]
    assert (job["id"], job["worker"], job["explain"]) == (sleeper.id, 0, MARKUP)
    assert (failure["code"], failure["explain"]) == ("nonzero_exit", MARKUP)
    points = snapshot["series"]["points"]
    assert len(points) == 60
    assert [point["outcomes"]["error"] for point in points if point["run_ms"]] == [1]
    assert json.loads(status(reader, "--json").stdout)["failures"] == [failure]
    assert table.startswith("Healthy")
    assert "\x1b" not in table
    assert "private" not in table + json.dumps(snapshot) + dashboard.request("/metrics").text

    assert chat.call("cancel", target=sleeper.id)["cancelled"]
    assert chat.call("end")["status"] == "ok"
    assert dashboard.snapshot()["failures"] == []
    assert server.client.redis.keys("sandpool:stats:failures:*:acme") == []
    lines = [line for line in (scheduler.logs() + node.logs()).splitlines() if " job=" in line]
    assert len(lines) >= 6
    for line in lines:
        assert f"conversation={chat.name} tenant=acme trace=trace-1" in line

    node.kill()
    try:
        wait_until(lambda: dashboard.metrics()["nodes_lost_total"] == 1, "the lease to run out", 60)
        snapshot = dashboard.snapshot()
        assert ([n["state"] for n in snapshot["nodes"]], snapshot["workers"]) == (["lost"], 0)
        assert node.name in problems(snapshot)
    finally:
        node.start()
    assert [n["state"] for n in dashboard.snapshot()["nodes"]] == ["up"]


def test_explain_switches_without_a_restart(launch, folder, redis):
    launch(Scheduler(folder, redis.url, LEASE | {"explain_actions": False}))
    chat = redis.client.conversation(explain="Adding up")

    def explained():
        return chat.start("pass").wait_for("accepted").get("explain") == "Adding up"

    for word, expected in [("on", True), ("default", False), ("on", True), ("off", False)]:
        assert explain(redis.url, word).returncode == 0
        wait_until(lambda expected=expected: explained() == expected, f"explain {word}")
        assert json.loads(status(redis.url, "--json").stdout)["explain_actions"] == expected
    assert explain(redis.url, "maybe").returncode == 2
