"""A gateway's own metrics, who may read them, and the alerts on them."""

import contextlib
import http.client
import json
import re

import pytest

from support import ROOT, unique, wait_until
from support.dashboard import parse_metrics, promtool
from support.gateway import KEYS, Gateway
from support.servers import LOOPBACK

ALERTS = ROOT / "ops/deploy/alerts.yml"


class MeteredGateway(Gateway):
    def __init__(self, folder, url, *options):
        super().__init__(folder, url, "--metrics", f"{LOOPBACK}:0", *options)

    def scrape(self, path="/metrics", **headers):
        address = re.search(r"metrics.listening.* url=http://([^/]+)", self.logs())[1]
        with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metrics(self):
        found = parse_metrics(self.scrape()[1])
        return {name.removeprefix("gateway_"): value for name, value in found.items()}

    def await_metric(self, name, value):
        wait_until(lambda: self.metrics()[name] == value, f"{name} to be {value}")


def test_requests_are_counted_under_labels_that_no_client_chooses(launch, folder, pool):
    gateway = launch(MeteredGateway(folder, pool.url))
    series, chat = set(gateway.metrics()), unique("chat")
    path = f"/v1/conversations/{chat}/files/a.txt"
    answers = [
        gateway.request("PUT", path, b"x" * 5000),
        gateway.request("GET", path),
        gateway.request("GET", f"{path}.absent"),
        gateway.request("GET", path, tenant=None),
        gateway.request("GET", "/metrics"),
    ]
    assert [answer.status for answer in answers] == [200, 200, 404, 401, 404]
    gateway.await_metric("connections", 0)

    metrics = gateway.metrics()
    assert {name: count for name, count in metrics.items() if "requests_" in name and count} == {
        'requests_total{api="sandpool",status="2xx"}': 2,
        'requests_total{api="sandpool",status="4xx"}': 1,
        'requests_total{api="sandpool",status="401"}': 1,
        'requests_total{api="other",status="4xx"}': 1,
    }
    assert metrics['request_seconds_count{api="sandpool"}'] == 4
    assert metrics['request_seconds_sum{api="sandpool"}'] > 0
    assert metrics["received_bytes_total"] == 5000
    assert metrics["sent_bytes_total"] == sum(len(answer.body) for answer in answers)
    assert metrics["keys"] == len(KEYS)
    assert set(metrics) == series

    text = gateway.scrape()[1]
    promtool("check", "metrics", text=text)
    used = set(re.findall(r"sandpool_gateway\w+", ALERTS.read_text()))
    assert set() < used <= set(re.findall(r"^sandpool_\w+", text, re.MULTILINE))
    assert gateway.scrape("/v1/conversations/chat/list")[0] == 404


def test_a_tenants_key_is_not_the_token(launch, folder, pool, monkeypatch):
    monkeypatch.delenv("SANDPOOL_DASHBOARD_TOKEN", raising=False)
    assert "needs a token" in Gateway(folder, pool.url, "--metrics", "0.0.0.0:0").refusal()
    monkeypatch.setenv("SANDPOOL_DASHBOARD_TOKEN", "operators-only")
    gateway = launch(MeteredGateway(folder, pool.url))
    assert gateway.scrape()[0] == 401
    assert gateway.scrape(Authorization=f"Bearer {KEYS['acme']}")[0] == 401
    assert gateway.scrape(Authorization="Bearer operators-only")[0] == 200


def test_trouble_with_redis_keys_and_connections_shows(launch, folder):
    gateway = launch(
        MeteredGateway(folder, f"unix://{folder}/absent.sock", "--max-connections", "16")
    )
    keys = gateway.keys_file.read_text()
    for text, stale in [("no tenant here\n", 1), (keys, 0)]:
        gateway.keys_file.write_text(text)
        gateway.reload()
        gateway.await_metric("keys_stale", stale)
        assert gateway.metrics()["keys"] == len(KEYS)

    assert gateway.call("chat", "list").status == 503
    gateway.await_metric('requests_total{api="sandpool",status="503"}', 1)
    gateway.await_metric("connections", 0)

    with contextlib.ExitStack() as idle:
        for _ in range(20):
            idle.enter_context(gateway.connect())
        gateway.await_metric("connections_dropped_total", 4)
        gateway.await_metric("connections", 16)
        assert gateway.metrics()["connections_max"] == 16


UP, DOWN = "1x20", "0x20"


@pytest.mark.parametrize(
    ("series", "alert"),
    [
        ({"up{}": DOWN}, "SandpoolGatewayDown"),
        ({"keys_stale{}": UP}, "SandpoolGatewayKeysStale"),
        ({"connections{}": "90x20", "connections_max{}": "100x20"}, "SandpoolGatewayCrowded"),
        ({"2xx": "0+100x20", "503": "0+2x20"}, "SandpoolGatewayErrors"),
        ({"2xx": "0+1000x20", "503": "0+2x20", "4xx": "0+900x20", "up{}": UP}, None),
    ],
)
def test_each_trouble_fires_its_own_alert_and_no_other(folder, series, alert):
    def spelt(name):
        if "{" not in name:
            name = f'requests_total{{api="sandpool",status="{name}",}}'
        name = name if name == "up{}" else f"sandpool_gateway_{name}"
        return name.replace("}", 'job="sandpool-gateway",instance="a"}')

    check = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "15m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    inputs = [{"series": spelt(name), "values": values} for name, values in series.items()]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}
    (folder / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    promtool("test", "rules", folder / "test.yml")
