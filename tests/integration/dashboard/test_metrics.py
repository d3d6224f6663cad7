"""/metrics, the alert rules and the Grafana dashboard, against promtool and a real Prometheus."""

import collections
import json
import re
import urllib.parse
import urllib.request

import pytest

from support import ROOT, Node, Redis, Scheduler, wait_until
from support.dashboard import Dashboard, Figures, disk, promtool
from support.held import HeldRun
from support.processes import Daemon
from support.servers import LOOPBACK, free_port

ALERTS = ROOT / "ops/deploy/alerts.yml"
GRAFANA = ROOT / "ops/deploy/grafana.json"


class Prometheus(Daemon):
    def __init__(self, folder, target):
        self.address = f"{LOOPBACK}:{free_port()}"
        scrape = {"job_name": "sandpool", "static_configs": [{"targets": [target]}]}
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [scrape],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        command = ["prometheus", f"--config.file={folder}/prometheus.yml"]
        command += [f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={self.address}"]
        super().__init__(command, folder)

    def _is_ready(self):
        assert self.process.poll() is None, self.logs()
        return "Server is ready" in self.logs()

    def query(self, expression):
        """Return [(labels, value)]. An expression that Prometheus refuses raises."""
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            rows = json.load(response)["data"]["result"]
        return [(row["metric"], float(row["value"][1])) for row in rows]


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


def test_promtool_accepts_the_rules_and_an_empty_pool(launch, folder, redis):
    promtool("check", "rules", ALERTS)
    text = launch(Dashboard(folder, redis.url)).request("/metrics").text
    promtool("check", "metrics", text=text)
    used = set(re.findall(r"sandpool_(?!gateway)\w+", ALERTS.read_text() + GRAFANA.read_text()))
    assert used <= set(re.findall(r"^sandpool_\w+", text, re.MULTILINE))


def test_prometheus_counts_each_result_once_across_restarts(launch, folder, redis):
    dashboard = launch(Dashboard(folder, redis.url, listen=f"{LOOPBACK}:{free_port()}"))
    prometheus = launch(Prometheus(folder, dashboard.address))
    scheduler = launch(Scheduler(folder, redis.url))
    chat = redis.client.conversation(tenant="tenant-x")
    sent = [
        ("run", chat.shell("true", commit=False, max_wait_ms=0)),
        ("unknown", chat.call('odd"op')),
    ]
    sent.append(("cancel", chat.call("cancel", target="nothing")))
    redis.client.add(b"not msgpack")

    node = launch(Node(folder, redis.url))
    runs = [chat.shell(f"exit {n % 2}", priority="batch") for n in range(6)]
    sleeper = launch(HeldRun(node, chat)).ticket
    sleeper.wait_for("started")
    scheduler.restart()
    sent += [("cancel", chat.call("cancel", target=sleeper.id)), ("run", sleeper.result())]
    sent += [("run", run) for run in runs] + [("list", chat.call("list")) for _ in range(20)]
    node.stop()
    dashboard.restart()

    expected = collections.Counter((op, result["status"]) for op, result in sent)

    def scraped():
        rows = prometheus.query("sandpool_jobs_total > 0")
        return {(labels["op"], labels["status"]): value for labels, value in rows}

    wait_until(lambda: sum(scraped().values()) >= len(sent), "a scrape", 60)
    assert scraped() == expected
    metrics = dashboard.metrics()
    for name, field in [("job_run_seconds", "run_ms"), ("job_wait_seconds", "queue_ms")]:
        times = [run["usage"][field] for run in runs]
        assert metrics[f'{name}_count{{priority="batch"}}'] == len(runs)
        assert metrics[f'{name}_sum{{priority="batch"}}'] == pytest.approx(sum(times) / 1000)
        quick = sum(ms <= 25 for ms in times)
        assert metrics[f'{name}_bucket{{priority="batch",le="0.025"}}'] == quick
    assert metrics['job_errors_total{code="nonzero_exit"}'] == 3
    assert metrics['job_errors_total{code="expired"}'] == 1
    assert (metrics["dead_letters_total"], metrics["nodes_lost_total"]) == (1, 0)
    text = dashboard.request("/metrics").text
    promtool("check", "metrics", text=text)
    assert not re.search("tenant-x|odd", text)

    wait_until(lambda: prometheus.query('ALERTS{alertname="SandpoolNoNodes"}'), "an alert", 60)
    for panel in json.loads(GRAFANA.read_text())["panels"]:
        query = panel["targets"][0]["expr"].replace("$instance", dashboard.address)
        query = query.replace("$__rate_interval", "1m").removesuffix(" > 0")
        wait_until(lambda query=query: prometheus.query(query), f"data for {panel['title']}")


def test_the_store_raises_an_alert_for_each_state(launch, folder, redis):
    figures = Figures(redis)
    prometheus = launch(Prometheus(folder, launch(Dashboard(folder, redis.url)).address))

    def alerts():
        rows = prometheus.query('ALERTS{alertname=~"SandpoolStore.*"}')
        return [(labels["alertname"], labels["severity"]) for labels, _ in rows]

    for report, expected in [
        (disk(3, 40), [("SandpoolStoreLow", "warning")]),
        (disk(0, 40), [("SandpoolStoreFull", "critical")]),
        ({"error": "no answer"}, [("SandpoolStoreError", "critical")]),
        (disk(30, 40), []),
    ]:
        figures.node("a", **report)
        wait_until(lambda expected=expected: alerts() == expected, expected, 60)


def test_reading_takes_the_same_commands_after_many_jobs(launch, folder, redis):
    dashboard = launch(Dashboard(folder, redis.url))
    server = redis.client.redis

    def cost():
        dashboard.metrics()
        server.config_resetstat()
        dashboard.metrics()
        return {name: row["calls"] for name, row in server.info("commandstats").items()}

    cost()
    before = cost()
    with Scheduler(folder, redis.url):
        for n in range(300):
            redis.client.conversation(tenant=f"t{n}").call(f"op{n}")
    assert dashboard.metrics()['jobs_total{op="unknown",status="rejected"}'] == 300
    assert cost() == before
    assert server.hlen("sandpool:stats") == 2
    assert server.llen("sandpool:stats:failures") == 50
    assert len(server.keys("sandpool:stats:failures:rejected:*")) == 100
    lasting = {key for key in server.keys("sandpool:stats*") if server.pttl(key) < 0}
    assert lasting <= {b"sandpool:stats", b"sandpool:stats:queue"}
