"""The dashboard's page in headless Chromium, over a real pool."""

import pytest

from support import BUILD, Node, Redis, Scheduler, wait_until
from support.browser import Browser
from support.held import HeldRun
from support.processes import Daemon
from support.servers import LOOPBACK, free_port

# The first test on a machine installs Chromium.
pytestmark = pytest.mark.timeout(600)

LEASE = {"lease_ms": 2000}
MARKUP = '<img src=x onerror="window.planted=1"><script>window.planted=1</script> &amp; <u>hi</u>'


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("web")) as browser:
        yield browser


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


@pytest.fixture
def dashboard(launch, folder, redis):
    address = f"{LOOPBACK}:{free_port()}"
    command = [BUILD / "sandpool", "dashboard", "--redis", redis.url, "--listen", address]
    daemon = launch(Daemon(command, folder))
    daemon.url = f"http://{address}/"
    return daemon


@pytest.fixture
def page(browser, dashboard):
    browser.complaints.clear()
    browser.emulate(width=1280)
    browser.open(dashboard.url)
    yield browser
    browser.open("about:blank")
    assert browser.complaints == []


def test_the_page_follows_a_load_with_markup_and_a_dying_node(launch, folder, redis, page):
    launch(Scheduler(folder, redis.url, LEASE))
    node = launch(Node(folder, redis.url, LEASE))
    page.wait_for("#health", "Healthy")
    page.wait_for("#nodes", f"{node.name} up 0 of 1 worker busy")
    assert "No jobs in this period" in page.text("#throughput")

    def chat():
        return redis.client.conversation(tenant="acme")

    with HeldRun(node, chat(), after="exit 3", explain=MARKUP) as held:
        waiting = [chat().start("true", "shell", priority="batch") for _ in range(5)]
        page.wait_for("#queue", "acme batch 5")
        assert "1 of 1 worker busy" in page.text("#nodes")
        assert page.text("#nodes .explain") == MARKUP
    assert [ticket.result()["status"] for ticket in waiting] == ["ok"] * 5
    entry = redis.client.add(b"not a job")

    page.wait_for("#throughput .legend", "ok 5 error 1")
    page.wait_for("#dead", entry)
    assert "No tenant has a job waiting" in page.text("#queue")
    assert held.ticket.id in page.text("#failures")
    assert "nonzero_exit" in page.text("#failures")
    assert page.text("#failures .explain") == MARKUP
    assert page.evaluate("document.querySelectorAll('body :is(img, script, u)').length") == 0
    assert page.evaluate("window.planted") is None

    def percentiles_under_the_pointer():
        line = page.box("#run .line.p50")
        page.point_at(line["right"], line["top"])
        return "p50" in page.text("#run .tip")

    wait_until(percentiles_under_the_pointer, "the chart to show values")

    page.emulate(width=360, scheme="dark")
    wait_until(lambda: page.evaluate("document.documentElement.scrollWidth") <= 360, "it to fit")

    node.kill()
    try:
        page.wait_for("#nodes", f"{node.name} lost")
        assert "Unhealthy" in page.text("#health")
        assert node.name in page.text("#health")
    finally:
        node.start()
    page.wait_for("#nodes", f"{node.name} up")


def test_figures_are_marked_stale_while_redis_or_the_server_is_away(redis, dashboard, page):
    page.wait_for("#health", "No scheduler")
    assert "No node has joined" in page.text("#nodes")

    for daemon, headline in (redis, "Redis"), (dashboard, "The dashboard"):
        daemon.stop()
        page.wait_for("#health", f"{headline} is unreachable")
        assert "out of date" in page.text("#stale")
        assert "Not live" in page.text("#updated")

        daemon.start()
        page.wait_for("#health", "No scheduler")
        assert page.text("#stale") == ""
