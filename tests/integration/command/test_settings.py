"""Settings other than limits, passed through `up` to the scheduler and the node."""

import pytest

from support import Node, Pool, Redis, Scheduler


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(
        {"prefix": "acme", "timezone": "Europe/Vienna", "explain_actions": False}
    )


def test_every_key_has_the_prefix(pool, chat):
    assert chat.output("print(1)") == "1\n"
    assert {key.split(b":")[0] for key in pool.client.redis.scan_iter()} == {b"acme"}


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import time; print(time.strftime('%H:%M %Z', time.localtime(0)))"),
        ("shell", "date -d @0 '+%H:%M %Z'"),
    ],
)
def test_programs_run_in_the_configured_time_zone(chat, language, code):
    assert chat.output(code, language) == "01:00 CET\n"


def test_explain_can_be_turned_off(chat):
    events = chat.start("print(1)", stream=True, explain="Counting").events()
    assert {event.get("explain") for event in events} == {None}
    assert events[-1]["stdout"] == "1\n"


@pytest.mark.parametrize(
    ("key", "value"),
    [("limits.timeout", 5), ("limits.timeout_ms", "soon"), ("limits.memory_mb", 0)],
)
def test_every_program_refuses_a_bad_setting_by_name(launch, folder, key, value):
    url = launch(Redis(folder)).url
    settings = {key: value}
    for program in (
        Pool(folder, settings),
        Scheduler(folder, url, settings),
        Node(folder, url, settings),
    ):
        assert key in program.refusal()
