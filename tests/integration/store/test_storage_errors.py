"""An error is never an absence: chosen points of the error sweep, and a sample of the others.

`make chaos CHAOS='errors --only NAME --point NUMBER'` repeats a point and prints its calls.
"""

import contextlib
import fnmatch
import functools

import pytest
from chaos.errors import sweep
from chaos.errors.rig import Rig
from chaos.errors.scenarios import SCENARIOS
from chaos.errors.trial import Stage

SEED = 1
SAMPLE = 8


@pytest.fixture(scope="module")
def stage_of():
    with contextlib.ExitStack() as stack:
        rig = Rig(stack)
        yield functools.cache(lambda name: Stage(rig, SCENARIOS[name]))


@pytest.fixture
def assert_survives(stage_of):
    """Tries the points of a scenario at which a matching call fails, and no other call does."""

    def check(name, call, path):
        stage = stage_of(name)
        chosen = [
            (number, point)
            for number, point in enumerate(stage.points, 1)
            if fnmatch.fnmatch(point.call, call) and fnmatch.fnmatch(point.path, path)
            if point.span != "onward" and point.call != "close"
        ]
        findings, counts = sweep.try_points(stage, name, chosen)
        assert not findings, "\n".join(sentence for _, sentence in findings)
        assert counts["points reached"] > 0

    return check


def test_a_purge_that_cannot_list_the_blobs_is_not_ok_until_they_are_gone(assert_survives):
    assert_survives("purge", "getdents64", "*/data")


def test_an_end_that_cannot_list_the_journal_is_not_ok_until_it_is_gone(assert_survives):
    assert_survives("end", "getdents64", "*/journal")


def test_a_failed_look_up_among_the_ended_does_not_let_a_resend_run(assert_survives):
    assert_survives("resend_after_end", "*", "*/ended/*")


def test_a_job_that_ends_a_lapsed_conversation_repeats_a_failed_sync(assert_survives):
    assert_survives("ttl_and_a_job", "fsync", "*/ended/*")


def test_a_purge_that_cannot_read_a_revisions_link_removes_nothing_live(assert_survives):
    assert_survives("purge", "readlinkat", "*/journal/r*")


def test_a_source_that_cannot_be_read_is_not_skipped_as_missing(assert_survives):
    assert_survives("copy", "*at*", "*/conversations/b*")


@pytest.mark.parametrize("name", ["run_copied", "run_overlaid"])
def test_a_folder_that_cannot_be_collected_from_a_run_is_not_skipped(assert_survives, name):
    assert_survives(name, "*", "*[./]sandbox/new")


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_sample_of_failing_calls_breaks_no_promise(stage_of, name):
    stage = stage_of(name)
    findings, counts = sweep.try_points(stage, name, sweep.sample(stage, f"{SEED} {name}", SAMPLE))
    assert not findings, "\n".join(sentence for _, sentence in findings)
    assert counts["points reached"] > 0
