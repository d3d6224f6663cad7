"""A tenant's own limits, and the ceilings up to which its jobs may ask for more."""

import json
import subprocess

import pytest

from support import BUILD, MB, Node, Pool, Scheduler, outcome
from support.held import HeldRun

BIG = "Acme.EU:" + "x" * 120
POOL = {"memory_mb": 32, "processes": 8, "job_mb": 1, "file_mb": 1, "output_chars": 50}
OWN = {
    BIG: {"memory_mb": 96, "processes": 40, "job_mb": 2, "file_mb": 2, "output_chars": 200},
    "asker": {"max_memory_mb": 96, "max_timeout_ms": 90_000, "max_output_chars": 200},
    "patient": {"timeout_ms": 1, "max_timeout_ms": 600_000},
    "small": {"processes": 4, "workspace_files": 1, "tenant_queued_jobs": 1},
}
SETTINGS = {f"limits.{key}": value for key, value in POOL.items()} | {
    f"tenant.{name}.limits.{key}": value for name in OWN for key, value in OWN[name].items()
}
# Shared memory counts as memory, and also needs room in the cell's scratch folders.
USE_64_MB = "head -c 64M /dev/zero > /dev/shm/a && echo held"
COUNT_THREADS = """
    import threading
    try:
        while True: threading.Thread(target=threading.Event().wait, daemon=True).start()
    except RuntimeError:
        print(threading.active_count())
"""


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(SETTINGS | {"attempt_grace_ms": 4000})


def sandpool(pool, verb, *words):
    command = [BUILD / "sandpool", verb, "--redis", pool.url, "--json", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_capabilities_gives_each_tenant_its_own_limits(pool):
    def limits(tenant):
        return pool.conversation(tenant=tenant).call("capabilities")["limits"]

    usual = limits(BIG.lower())
    ceilings = {"max_timeout_ms": 30_000, "max_memory_mb": 32, "max_output_chars": 1_000_000}
    assert usual == usual | POOL | ceilings | {"max_output_files": 1000}
    assert limits(BIG) == usual | OWN[BIG] | {"max_memory_mb": 96}
    assert limits("asker") == usual | OWN["asker"]


def test_a_cell_has_the_limits_of_its_tenant_and_leaves_none_behind(pool):
    big, usual, small = (pool.conversation(tenant=name) for name in (BIG, "other", "small"))
    assert big.output(USE_64_MB, "shell") == "held\n"
    assert usual.shell(USE_64_MB)["status"] != "ok"
    assert [int(chat.output(COUNT_THREADS)) for chat in (big, usual, small)] == [40, 8, 4]
    assert [chat.shell("seq 50")["stdout_truncated"] for chat in (big, usual)] == [False, True]


def test_the_scheduler_and_the_clerks_use_the_limits_of_the_tenant(pool):
    big, usual, small = (pool.conversation(tenant=name) for name in (BIG, "other", "small"))
    big.upload({"a": bytes(3 * MB // 2)})
    for chat, size, limit in (
        (usual, 3 * MB // 2, "1 MB"),
        (usual, 3 * MB, "1 MB"),
        (big, 3 * MB, "2 MB"),
    ):
        assert f"{limit} (limits.job_mb)" in chat.try_upload({"a": bytes(size)})["error"]["message"]
    assert outcome(small.try_upload({"a": "", "b": ""})) == ("rejected", "quota_exceeded")
    with HeldRun(pool, small):
        first = small.send("list")
        assert "limits.tenant_queued_jobs" in small.call("list")["error"]["message"]
    assert outcome(first.result()) == ("ok", None)


def test_a_job_gets_what_it_asks_for_up_to_the_ceilings(pool):
    chat = pool.conversation(tenant="asker")
    code = f"{USE_64_MB}; seq 50; touch {{a..l}}"
    most = {"memory_mb": 96, "timeout_ms": 90_000, "output_chars": 200, "output_files": 1000}
    result = chat.shell(code, limits=most)
    assert result["stdout"].split() == ["held", *map(str, range(1, 51))]
    assert (len(result["files"]), result["warnings"]) == (12, [])

    result = chat.shell("seq 100", limits={name: value + 1 for name, value in most.items()})
    assert result["stdout_truncated"]
    assert set(result["warnings"]) == {
        f"limits.{name} was lowered from {value + 1} to this pool's {value}"
        for name, value in most.items()
    }


def test_a_message_offers_more_only_below_the_ceiling(pool):
    asker, usual = pool.conversation(tenant="asker"), pool.conversation()
    greedy = "data = b'x' * 2**28"
    assert asker.run(greedy)["error"]["message"].endswith("with memory_mb, up to 96")
    for result in usual.run(greedy), asker.run(greedy, limits={"memory_mb": 96}):
        assert result["status"] == "out_of_memory" and "ask" not in result["error"]["message"]
    result = asker.shell("sleep 600", limits={"timeout_ms": 1})
    assert result["error"]["message"].endswith("with timeout_ms, up to 90000")


def test_the_command_can_ask_and_a_replay_gets_the_same(pool):
    asking = ["--memory-mb", "96", "--output-chars", "200", "--output-files", "12", "--no-save"]
    code = ["--language", "shell", "--code", f"{USE_64_MB}; seq 50; touch {{a..l}}"]
    [result] = sandpool(pool, "run", "--tenant", "asker", "--conversation", "again", *asking, *code)
    assert (result["status"], result["stdout_truncated"]) == ("ok", False)
    assert (len(result["files"]), len(result["omitted"])) == (12, 0)
    [line] = sandpool(pool, "replay", "--conversation", "again")
    assert (line["tenant"], line["runs"], line["findings"]) == ("asker", 1, [])


def test_a_run_that_asked_for_more_time_is_not_taken_for_a_hung_worker(pool):
    chat = pool.conversation(tenant="patient")
    result = chat.shell("sleep 4.5; echo rested", limits={"timeout_ms": 600_000}, commit=False)
    assert result["stdout"] == "rested\n"


@pytest.mark.parametrize(
    ("key", "cause"),
    [("replies_mb", "holds for the whole pool"), ("max_timeout_ms", "below the 30000")],
)
def test_every_program_refuses_what_a_tenant_cannot_have(pool, folder, key, cause):
    settings = {f"tenant.{BIG}.limits.{key}": 5}
    for program in (
        Pool(folder, settings),
        Scheduler(folder, pool.url, settings),
        Node(folder, pool.url, settings),
    ):
        said = program.refusal()
        assert f"tenant.{BIG}.limits.{key}" in said and cause in said


def test_doctor_allows_for_the_highest_ceiling_of_any_tenant(pool):
    [findings] = sandpool(pool, "doctor", "--set", "tenant.vast.limits.max_memory_mb=16777216")
    assert findings["memory"]["verdict"] == "warning"
    assert "16777216 MB each" in findings["memory"]["detail"]
