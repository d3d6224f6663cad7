"""Jobs and results that are more than Redis will carry, on servers that deny the pool CONFIG."""

from types import SimpleNamespace

import msgpack
import pytest

from support import MB, Node, Scheduler, outcome, wait_until
from support.held import HeldRun
from support.servers import AclRedis, login

KB = 1 << 10
OUTPUT_LIMIT = "client-output-buffer-limit"
SETTINGS = {"limits.output_chars": 4_000_000, "lease_ms": 30_000}


@pytest.fixture
def site(launch, folder):
    server = launch(AclRedis(folder))
    return SimpleNamespace(
        client=server.client,
        limit=server.client.redis.config_set,
        scheduler=lambda: launch(Scheduler(folder, login(server.url, "scheduler"), SETTINGS)),
        node=lambda: launch(Node(folder, login(server.url, "node"), SETTINGS)),
    )


def upload_job(chat, size):
    """The file comes first, so that the job's address lies behind its bulk."""
    return {"files": [{"path": "data", "data": bytes(size)}]} | chat.job("upload")


def assert_refused(result, setting):
    assert outcome(result) == ("rejected", "too_large")
    assert setting in result["error"]["message"]


def assert_others_are_served(site):
    assert site.client.conversation(tenant="other").output("echo hi", "shell") == "hi\n"


def test_a_job_that_cannot_be_read_fails_alone_and_runs_once_the_limit_is_raised(site):
    site.limit(OUTPUT_LIMIT, "normal 2mb 0 0")
    scheduler = site.scheduler()
    site.node()
    chat = site.client.conversation(trace="t-1")
    jobs = [upload_job(chat, 3 * MB) for _ in range(5)]
    for ticket in [site.client.send(job) for job in jobs]:
        assert_refused(ticket.result(), OUTPUT_LIMIT)
        assert ticket.result()["trace"] == "t-1"
    entry = site.client.add(b"\xc1" * 3 * MB)
    assert_others_are_served(site)
    assert OUTPUT_LIMIT in site.client.dead_letters()[entry]["reason"]
    assert chat.list() == {}
    assert "scheduler.standing_by" not in scheduler.logs()

    site.limit(OUTPUT_LIMIT, "normal 0 0 0")
    assert site.client.result(jobs[0])["status"] == "ok"


@pytest.mark.parametrize("backlog", [False, True])
def test_jobs_that_pass_the_limit_only_together_are_all_served(site, backlog):
    site.limit(OUTPUT_LIMIT, "normal 1mb 0 0")
    site.node()
    if not backlog:
        site.scheduler()
    chats = [site.client.conversation() for _ in range(12)]
    with site.client.redis.pipeline() as together:
        for chat in chats:
            together.xadd("sandpool:jobs", {"job": msgpack.packb(upload_job(chat, 700 * KB))})
        together.execute()
    if backlog:
        site.scheduler()
    assert [chat.list()["data"]["size"] for chat in chats] == [700 * KB] * 12


def test_an_accepted_job_is_fetched_in_parts_and_fails_if_they_are_too_many(site):
    site.scheduler()
    chats = [site.client.conversation() for _ in range(2)]
    data = bytes(range(251)) * 4000
    fitting = chats[0].send("upload", files=[{"path": "data", "data": data}])
    huge = site.client.send(upload_job(chats[1], 12 * MB))
    huge.wait_for("accepted")
    site.limit(OUTPUT_LIMIT, "normal 512kb 0 0")
    site.node()
    assert fitting.result()["status"] == "ok"
    assert_refused(huge.result(), OUTPUT_LIMIT)
    assert chats[1].list() == {}
    assert_others_are_served(site)
    site.limit(OUTPUT_LIMIT, "normal 0 0 0")
    assert chats[0].download("data") == data


def test_a_successor_that_cannot_read_a_running_job_lets_it_finish(site):
    scheduler, node, chat = site.scheduler(), site.node(), site.client.conversation()
    with HeldRun(node, chat, after="echo done >log", stdin=bytes(3 * MB)) as held:
        site.limit(OUTPUT_LIMIT, "normal 2mb 0 0")
        scheduler.restart()
        behind = chat.send("download", path="log")
        behind.wait_for("accepted")
        assert held.release()["status"] == "ok"
    assert behind.result()["data"] == b"done\n"


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("proto-max-bulk-len", "1mb"),
        ("client-query-buffer-limit", "1mb"),
        (OUTPUT_LIMIT, "normal 1mb 0 0"),
    ],
)
def test_a_result_that_redis_will_not_carry_is_refused_or_cut_short(site, setting, value):
    site.limit(setting, value)
    site.scheduler()
    site.node()
    chat = site.client.conversation()
    job = chat.job("run", language="shell", code="printf '%03000000d' 0 | tee data; exit 3")
    for result in site.client.result(job), site.client.result(job):
        assert (*outcome(result), result["revision"]) == ("error", "nonzero_exit", 1)
        assert [entry["path"] for entry in result["files"]] == ["data"]
        assert result["stdout_truncated"]
        assert set(result["stdout"]) == {"0"}
        (warning,) = result["warnings"]
        assert setting in warning
        assert warning.endswith("cut short: stdout")

    download = chat.send("download", path="data")
    assert_others_are_served(site)
    assert_refused(download.result(), setting)
    assert_refused(chat.shell("cp data copy", commit=False, return_files=True), setting)
    assert chat.download("data", length=500 * KB) == b"0" * 500 * KB
    wait_until(lambda: not site.client.redis.xlen("sandpool:jobs"), "the queue to empty")
