"""A short storm from tests/chaos, and proof that its audit notices what it is there for."""

import copy
import dataclasses
import tempfile
from pathlib import Path

import pytest
from chaos import audit, faults, scenarios
from chaos.load import Sending

pytestmark = pytest.mark.timeout(300)


@pytest.fixture(scope="module")
def report():
    with tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp") as folder:
        size = {"jobs": 200, "conversations": 10, "fault_count": len(faults.DECK)}
        return scenarios.storm(Path(folder), seed=1, mean_gap_s=0.25, **size)


def test_one_of_every_fault_loses_doubles_and_reorders_nothing(report):
    assert report.findings == []
    assert report.figures.keys() >= faults.FAULTS.keys()
    assert report.figures["attempts lost"] > 0
    counts = ("failed storage calls", "purges", "ends", "copies and moves", "large transfers")
    assert min(report.figures[name] for name in counts) > 0


def first_result(evidence):
    results = evidence.results(evidence.jobs[evidence.applied()[0]])
    return next(r for r in results if r["status"] == "ok" and not r.get("duplicate"))


def speak_late(evidence):
    evidence.events.append(first_result(evidence) | {"type": "started", "attempt": 1})


def revoke_early(evidence):
    started = next(event for event in evidence.events if event["type"] == "started")
    evidence.revocations[started["trace"], started["attempt"]] = started["published_ms"] - 1


def refuse_resend(code):
    def forge(evidence):
        result = first_result(evidence)
        resend = Sending(10**9, max_wait_ms=1)
        evidence.jobs[result["id"]].sendings.append(resend)
        status = "rejected" if code == "expired" else "internal_error"
        refusal = {"trace": resend.trace, "status": status, "error": {"code": code}}
        evidence.events.append(result | refusal)

    return forge


FORGERIES = {
    "a line is missing": (audit.LOST, lambda e: e.lines.pop()),
    "a result is missing": (audit.LOST, lambda e: e.events.remove(first_result(e))),
    "a line is repeated": (audit.TWICE, lambda e: e.lines.append(e.lines[0])),
    "the lines are reversed": (audit.DISORDER, lambda e: e.lines.reverse()),
    "history is short": (audit.DISAGREES, lambda e: e.history.clear()),
    "another revision": (audit.DISAGREES, lambda e: first_result(e).update(revision=0)),
    "applied but failed": (
        audit.DISAGREES,
        lambda e: first_result(e).update(status="internal_error"),
    ),
    "an applied job expires": (audit.DISAGREES, refuse_resend("expired")),
    "an applied job loses its worker": (audit.DISAGREES, refuse_resend("worker_lost")),
    "a second result": (audit.STRAY, lambda e: e.events.append(first_result(e))),
    "an event after the result": (audit.STRAY, speak_late),
    "an event of a revoked attempt": (audit.STRAY, revoke_early),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_the_audit_notices(report, forgery):
    kind, forge = FORGERIES[forgery]
    evidence = copy.deepcopy(max(report.evidence, key=lambda each: len(each.lines)))
    forge(evidence)
    # A new object has nothing cached from before the forgery.
    assert kind in {found for found, _ in audit.audit([dataclasses.replace(evidence)])}
