"""The dashboard's page in headless Chromium, over a real pool."""

import datetime
import uuid

import pytest

from support import Node, Redis, Scheduler, wait_until
from support.browser import Browser
from support.dashboard import Dashboard, Figures, disk, now_ms
from support.held import HeldRun
from support.servers import LOOPBACK, free_port

# The first test on a machine installs Chromium.
pytestmark = pytest.mark.timeout(600)

LEASE = {"lease_ms": 5000}
MINUTE_MS = 60_000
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
    return launch(Dashboard(folder, redis.url, listen=f"{LOOPBACK}:{free_port()}"))


@pytest.fixture
def figures(redis):
    return Figures(redis)


@pytest.fixture
def page(browser, dashboard):
    browser.complaints.clear()
    browser.emulate(width=1280)
    browser.call("Emulation.setTimezoneOverride", timezoneId="Asia/Kolkata")
    browser.open(f"http://{dashboard.address}/")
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
    page.wait_for("#queue", "No tenant has a job waiting")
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
    page.complaints[:] = [c for c in page.complaints if "ERR_CONNECTION" not in str(c)]


def test_the_legend_has_the_figures_of_the_chosen_period(figures, page):
    figures.times([30_000] * 3, now_ms() - 30 * MINUTE_MS)
    figures.times([10_600] * 2, now_ms() - 8 * MINUTE_MS)
    figures.times([1])
    legends = {
        60: "Last hour, 6 jobs, slowest 30 s: p99 30 s p95 30 s p50 10.6 s",
        15: "Last 15 minutes, 3 jobs, slowest 10.6 s: p99 10.6 s p95 10.6 s p50 10.6 s",
        5: "Last 5 minutes, 1 job, slowest 1 ms: p99 1 ms p95 1 ms p50 1 ms",
    }
    for minutes, legend in legends.items():
        page.evaluate(f"document.querySelector('#range [value=\"{minutes}\"]')?.click()")
        page.wait_for("#run .legend", legend)
        assert page.text("#wait .legend") == legend


def test_jobs_that_no_scheduler_has_read_show_their_age(figures, page):
    figures.waiting(now_ms() - 180 * MINUTE_MS, tenant="acme")
    page.wait_for("#summary", "Queued 1 oldest 3 h")
    assert "acme interactive 1 3 h" in page.text("#queue")
    assert "No tenant" not in page.text("#queue")
    for n in range(600):
        figures.waiting(now_ms(), tenant=f"t{n}")
    page.wait_for("#queue", "not known yet: 101 jobs")
    assert "not listed have 450 jobs waiting" in page.text("#queue")


def test_a_failure_is_found_by_its_time_under_a_flood(figures, page):
    india = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    then = now_ms() - 90 * MINUTE_MS
    clock = datetime.datetime.fromtimestamp(then // 1000, india).strftime("%H:%M:%S")
    figures.failures(1, "internal_error", "storage", then, explain="Summing März")
    figures.failures(300, "rejected", "not_found", op="read")
    page.wait_for("#failures", f"{clock} 1.5 h ago internal error")
    page.wait_for(
        "#failures-note", "101 failures of the last day, at times in GMT+5:30. There were"
    )
    for words in [clock[:5], clock.removeprefix("0"), "MÄRZ acme", "storage-0", "internal error"]:
        page.fill("#find", "nothing")
        assert page.text("#failures") == "No listed failure matches."
        page.fill("#find", words)
        assert page.text("#failures .names:not(.result *)") == "acme / c / storage-0"
        assert page.text("#failures-note").startswith("1 of 101 failures")
    page.fill("#find", "acme")
    page.evaluate("document.querySelector('#outcome').focus()")
    page.press("End")
    page.wait_for("#failures-note", "100 of 101 failures")


def test_long_names_and_text_are_readable_on_a_phone(figures, page):
    page.emulate(width=390, height=844)
    names = {key: str(uuid.uuid4()) for key in ["tenant", "conversation"]}
    for explain in ["Summing the invoices " * 23, "x" * 500] * 3:
        fields = names | {"id": str(uuid.uuid4()), "explain": explain}
        figures.failures(1, "rejected", "unsupported_language", **fields)
    figures.waiting(now_ms(), **names)
    figures.node("n" * 60, error="cannot examine /" + "y" * 200)
    page.wait_for("#nodes", "n" * 60)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (
        page.evaluate("(e => e.scrollWidth - e.clientWidth)(document.querySelector('#failures'))")
        == 0
    )
    row = page.box("#failures tbody tr")
    assert row["height"] * 4 < page.box("#failures")["height"]
    assert page.box("#failures .job")["width"] > 300
    page.evaluate("document.querySelector('#failures .what').focus()")
    assert page.box("#failures tbody tr")["height"] > row["height"] + 100


def test_a_chart_gives_values_to_a_finger_and_to_keys(figures, page):
    page.emulate(width=390, height=2000)
    then = now_ms() - 20 * MINUTE_MS
    figures.times([700], then - MINUTE_MS)
    figures.times([10_200], then)
    page.wait_for("#run .legend", "p50")
    wait_until(lambda: page.box("#run .line.p50")["height"] > 20, "both minutes", 60)
    line = page.box("#run .line.p50")
    page.tap(line["right"] + 8, line["top"] + 30)
    page.wait_for("#run .tip", "p50")
    updated = page.text("#updated")
    wait_until(lambda: page.text("#updated") != updated, "a refresh")
    assert "p50 10.2 s" in page.text("#run .tip")
    page.tap(5, 5)
    wait_until(lambda: not page.text("#run .tip"), "the values to go")

    page.evaluate("document.querySelector('#wait .chart').focus()")
    for key, values in [("Tab", "p50 10.2 s"), ("ArrowLeft", "p50 700 ms"), ("Home", "No jobs")]:
        page.press(key)
        page.wait_for("#run .tip", values)
    page.press("Escape")
    assert page.text(".tip") == ""


def test_the_store_is_shown_and_the_console_is_clean(figures, dashboard, page):
    page.wait_for("#summary", "Store, free \N{EN DASH} not reported")
    figures.node("a", **disk(3, 40, 500, 1000))
    page.wait_for("#summary", "Store, free 3 GB 7.5% of 40 GB 50% of inodes low")
    assert "running out of room on node a" in page.text("#health")
    icon = page.evaluate("document.querySelector('link[rel=icon]').getAttribute('href')")
    for path in [icon, "favicon.ico"]:
        assert dashboard.request(f"/{path}").headers.get_content_type() == "image/svg+xml"


def test_usage_fits_a_phone_and_a_cut_list_says_so(figures, page):
    tenants = {f"tenant-{n}": "1 1000 500" for n in range(24)} | {"x" * 128: "1234567 90000 60000"}
    key = f"sandpool:stats:usage:{now_ms() // (1440 * MINUTE_MS)}"
    figures.redis.hset(key, mapping=tenants)
    page.emulate(width=390)
    page.wait_for("#usage", "5 more tenants, not listed 5 5 s 2.5 s All tenants 1,234,591 1.9 min")
    assert f"CPU time {'x' * 128} 1,234,567 1.5 min 1 min" in page.text("#usage")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    figures.redis.hset(key, MARKUP, "damaged")
    page.wait_for("#usage", f"The usage cannot be read: the usage of {MARKUP}")
