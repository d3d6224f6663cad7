"""Plays a scenario with one failing call, and audits it against a play in which nothing failed."""

import os
from dataclasses import replace
from typing import NamedTuple

from chaos.errors.points import points_of
from chaos.errors.scenarios import PATHS, SECRET, job, shell, write
from support import outcome

UNTRUE = "untrue answer"
DAMAGED = "wrong state"
NOT_ERASED = "not erased"
NOT_SYNCED = "not synced"
UNANSWERED = "unanswered"
BAD_RETRY = "wrong retry"
LINGERS = "lingers"

# A lasting fault is lifted once the job has paused this often for it, or has taken this long.
PAUSES = 3
FAULT_S = 5
SCRATCH_HOURS = 25
# What differs between two plays that are both right.
VARYING = {"trace", "usage", "time", "entry", "last_use", "modified_ms", "duplicate"}
INSIDE = "find . -printf '%p %y %m\\n' | sort; grep -rs '' /skills | sort"


class Trial(NamedTuple):
    findings: list
    calls: list
    result: dict | None

    @property
    def is_reached(self):
        return any(call.fate == "failed" for call in self.calls)


def essence(value):
    """Return a result without what varies. A conversation's size counts its aborts."""
    if isinstance(value, list):
        # Changed files are listed by time, and a coarse clock can give two the same.
        is_files = all(isinstance(item, dict) and "path" in item for item in value)
        items = sorted(value, key=lambda item: item["path"]) if is_files else value
        return [essence(item) for item in items]
    if not isinstance(value, dict):
        return value
    if value.get("status") == "cancelled":
        return {"status": "cancelled"}
    varying = VARYING | ({"size"} if "last_use" in value else set())
    return {key: essence(item) for key, item in value.items() if key not in varying}


def difference(found, expected, where=""):
    """Return a sentence on the first place where two values differ, or None."""
    if found == expected:
        return None
    if isinstance(found, dict) and isinstance(expected, dict):
        keys = sorted(found.keys() | expected.keys(), key=lambda key: (key != "error", key))
        key = next(key for key in keys if found.get(key, ...) != expected.get(key, ...))
        return difference(found.get(key, ...), expected.get(key, ...), f"{where}/{key}")
    if isinstance(found, list) and isinstance(expected, list):
        if len(found) != len(expected):
            return f"{where} has {len(found)} items, not {len(expected)}"
        return difference(dict(enumerate(found)), dict(enumerate(expected)), where)
    return f"{where} is {found!r:.200}, not {expected!r:.200}"


class Stage:
    """A scenario on a rig. Making one plays it without an error, which sets what is right."""

    def __init__(self, rig, scenario):
        self._rig, self._scenario = rig, scenario
        self._job = scenario.job and {"id": "subject"} | scenario.job
        self._is_resend = any(
            self._job and self._job["id"] == j.get("id") for j in scenario.history
        )
        self._audits = {}
        calm = replace(scenario, crash=None, mishap=None)
        calm_names = None if calm == scenario else Stage(rig, calm)._names
        self._prepare()
        self._before = self._view()
        self._result, calls = self._play({})
        self.points = points_of(calls, rig.node.store)
        assert self.points, "the injector saw no call"
        assert not scenario.crash or "killed" in {call.fate for call in calls}, "it did not crash"
        assert not self._job or outcome(self._result) == scenario.outcome, self._result
        assert not list(self._check_erased()), "even without an error, the secret stays"
        self._after = self._view()
        self._resent = self._resend()
        self._go_on()
        self._sweep_scratch()
        self._names = rig.disk.random_names()
        assert not (calm_names and self._names - calm_names), f"there is still {self._names}"
        self._final = self._view()

    def _prepare(self):
        rig, history = self._rig, self._scenario.history
        rig.reset([])
        jobs = [{"id": f"earlier{index}"} | each for index, each in enumerate(history)]
        for result in rig.ask(*jobs):
            assert result["status"] == "ok", result
        rig.wait_until_idle()
        if self._scenario.mishap:
            with rig.injected(fail="1 write */tmp/*", span="onward"):
                assert rig.ask(self._scenario.mishap)[0]["status"] == "internal_error"
                rig.wait_until_idle()
        for name, hours in self._scenario.ages:
            rig.disk.age(name, hours)
        self._snapshot = rig.disk.snapshot()
        self._looks = {
            name: job(name) for name in ("list", "history", "skill_list", "conversations")
        }
        self._looks["everyone"] = job("conversations", all_tenants=True)
        if user := (self._job or {}).get("user"):
            self._looks["own skills"] = job("skill_list", user=user)
        if self._scenario.looks_inside:
            self._looks["inside"] = shell(INSIDE, commit=False)
        # Revision numbers go on for the job and the one after it.
        revisions = range(1, rig.ask(job("list", priority="batch"))[0]["revision"] + 3)
        told = repr((history, self._job, self._scenario.sequel))
        self._looks |= {
            f"{path} in revision {revision}": job("download", path=path, revision=revision)
            for revision in revisions
            for path in PATHS
            if path in told
        }

    def _view(self):
        """Return all that a user can see. At batch priority, looking is not a use."""
        looks = [look | {"priority": "batch"} for look in self._looks.values()]
        results = [result | {"id": None} for result in self._rig.ask(*looks)]
        return dict(zip(self._looks, essence(results), strict=True))

    def _send(self):
        rig, when = self._rig, self._scenario.cancel
        if not self._job:
            return rig.replace_clerk()
        cancel = job("cancel", target=self._job["id"])
        if when == "at once":
            return rig.send(self._job, cancel)[0]
        [sending] = rig.send(self._job)
        if when:
            rig.wait_for(sending, (when, "result"))
            rig.send(cancel)
        return sending

    def _play(self, options):
        rig = self._rig
        rig.reset(self._snapshot)
        self._unerased = []
        with rig.injected(kill=self._scenario.crash, sleeps=PAUSES, **options) as calls:
            sending = self._send()
            result = rig.wait_for(sending, timeout=FAULT_S) if options else rig.wait_for(sending)
            if result:
                self._unerased = list(self._check_erased())
                # What follows a result meets the faults too.
                rig.wait_until_idle()
        if not result and (result := rig.wait_for(sending)):
            self._unerased = list(self._check_erased())
        rig.wait_until_idle()
        return result, calls

    def _resend(self):
        result = self._rig.wait_for(self._send())
        self._rig.wait_until_idle()
        return result

    def _go_on(self):
        sequel = self._scenario.sequel or write("log", "the next job\n")
        return self._rig.ask(sequel | {"id": "next"})[0]

    def _sweep_scratch(self):
        self._rig.wait_until_idle()
        self._rig.disk.age("tmp", SCRATCH_HOURS)
        self._rig.sweep()

    def attempt(self, point):
        result, calls = self._play(point.options())
        if not result:
            return Trial([(UNANSWERED, "no result after the fault was lifted")], calls, None)
        findings = list(self._check_result(result)) if self._job else []
        if self._job and result["status"] not in ("internal_error", "cancelled"):
            findings += self._unerased
            findings += self._check_synced(calls) if point.span == "once" else []
        # The store alone holds a conversation, so the same answer and store need only one audit.
        state = (outcome(result), result.get("duplicate"), self._rig.disk.fingerprint())
        if state not in self._audits:
            self._audits[state] = list(self._check_store(result)) or list(
                self._check_sequel(result)
            )
        return Trial(findings + self._audits[state], calls, result)

    def _check_erased(self):
        if self._scenario.erasing and (holders := self._rig.disk.holders(SECRET)):
            yield NOT_ERASED, f"the secret is still in {holders}"

    def _check_result(self, result):
        if result["status"] == "internal_error":
            if self._is_resend and outcome(result)[1] == "worker_lost":
                yield UNTRUE, "it says `worker_lost` of a job that is done"
        elif change := difference(essence(result), essence(self._result)):
            yield UNTRUE, f"it says `{result['status']}`, and the result's {change}"
        elif result.get("duplicate") != self._result.get("duplicate"):
            yield UNTRUE, f"`duplicate` is {result.get('duplicate')}"

    def _check_store(self, result):
        view = self._view()
        if result["status"] == "internal_error":
            if change := difference(view, self._before):
                yield UNTRUE, f"it says `{outcome(result)[1]}`, yet {change}"
            return
        # A sweep may leave its work to the next, and a cancellation may go unrecorded.
        if view == self._before and (not self._job or result["status"] == "cancelled"):
            return
        if change := difference(view, self._after):
            yield DAMAGED, f"after `{result['status']}`, {change}"

    def _check_synced(self, calls):
        """What could not be synced must be synced later, or given up."""
        fates = {call.path: call.fate for call in calls if call.name in ("fsync", "fdatasync")}
        for path, fate in fates.items():
            if fate == "failed" and os.path.lexists(path):
                yield NOT_SYNCED, f"it is answered, though the last fsync of {path} failed"

    def _check_sequel(self, result):
        """A retry completes, once; the next job works; and all that was left over goes."""
        resent = self._resend()
        if not resent:
            yield UNANSWERED, "the retry has no result"
            return
        expected = self._result if result["status"] == "internal_error" else self._resent
        if self._job and (change := difference(essence(resent), essence(expected))):
            yield BAD_RETRY, f"after `{result['status']}`, the retry's {change}"
        elif resent["status"] != "cancelled" and resent.get("duplicate") != expected.get(
            "duplicate"
        ):
            yield BAD_RETRY, f"after `{result['status']}`, `duplicate` is {resent.get('duplicate')}"
        yield from self._check_erased()
        if (following := self._go_on())["status"] != "ok":
            yield DAMAGED, f"the next job ends with {following['error']}"
        self._rig.wait_until_idle()
        if self._rig.disk.random_names() - self._names:
            self._sweep_scratch()
        if extra := self._rig.disk.random_names() - self._names:
            yield LINGERS, f"after the next job and a sweep, there is still {dict(extra)}"
        if change := difference(self._view(), self._final):
            yield DAMAGED, f"after the retry and the next job, {change}"
