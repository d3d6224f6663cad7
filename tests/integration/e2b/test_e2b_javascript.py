"""E2B's own JavaScript SDK, with nothing changed but its two URLs and its key."""

import os
from pathlib import Path

import pytest

from support.dialogue import dialogue
from support.e2b import SDKS, install_sdks, sdk_variables

DRIVER = Path(__file__).parent / "sdk/driver.cjs"


@pytest.fixture(scope="module")
def play(gateway):
    install_sdks()
    environment = {"PATH": os.environ["PATH"], "NODE_PATH": str(SDKS / "node_modules")}
    with dialogue(["node", DRIVER], env=environment | sdk_variables(gateway)) as ask:

        def playing(scenario):
            seen = ask(scenario)
            assert isinstance(seen, dict), seen
            return seen

        yield playing


def test_sandboxes_are_created_listed_prolonged_and_killed(play):
    seen = play("life")
    assert seen.pop("connecting").startswith("SandboxNotFoundError")
    assert seen == {"order": [1, 0], "hoursLeft": 1, "running": [True, False]}


def test_code_streams_keeps_variables_and_shows_results(play):
    assert play("code") == {
        "printed": ["é\u2028\U0001f600\n"],
        "error": ["ZeroDivisionError", "division by zero"],
        "text": "32",
        "picture": "PNG",
        "shell": ["1\n"],
    }


def test_contexts_are_created_restarted_and_removed(play):
    folders = ["/home/user", "/home/user/w"]
    assert play("contexts") == {"values": ["1", "0", "0"], "folders": folders, "left": 1}


def test_code_is_stopped_by_its_time_limit_and_by_a_kill(play):
    seen = play("stopping")
    assert seen["late"].startswith("TimeoutError: Execution timed out")
    assert seen["killed"].startswith("TimeoutError: The sandbox was killed")


def test_files_are_written_read_listed_moved_and_removed(play):
    seen = play("files")
    assert seen.pop("absent").startswith("FileNotFoundError")
    assert seen == {
        "read": ["é", [0, 255, 13, 10]],
        "listed": [
            ["/home/user/d", "dir"],
            ["/home/user/d/März + 1.txt", "file"],
            ["/home/user/d/e", "dir"],
        ],
        "size": 4,
        "made": [True, False],
        "exists": [True, False],
    }


def test_commands_stream_and_tell_how_they_ended(play):
    seen = play("commands")
    assert seen.pop("late").startswith("TimeoutError")
    assert seen == {"done": ["1é\n", "/home/user\n", 0, "1é\n"], "code": 3}


def test_what_we_lack_is_refused_in_words(play):
    for subject, failure in play("refusals").items():
        assert subject in failure
        assert "not supported" in failure
