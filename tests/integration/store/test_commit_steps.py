"""An attempt crashes, or sleeps past its lease, before each system call of its commit."""

import contextlib
import itertools
import os
import signal
import tempfile

import msgpack
import pytest

from support import Node, Redis, Scheduler, host, outcome, unique, wait_until
from support.servers import login
from support.steps import Tracer, at_commit, at_request, staff
from support.uploads import Upload, staged_folders

# A node's lease lapses when a test says so, and never because the machine is slow.
SETTINGS = {"lease_ms": 600000, "max_attempts": 10, "clerks": 1}
OK = ("ok", None)
UPLOADED = {"a": b"one\n", "b": b"two\n"}


class Fleet:
    """Two nodes on one store, so that one can take over while the other is paused."""

    def __init__(self, stack):
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp"))
        redis = stack.enter_context(Redis(folder))
        stack.enter_context(Scheduler(folder, redis.url, SETTINGS | {"lease_ms": 500}))
        cpus = sorted(os.sched_getaffinity(0))
        self.client = redis.client
        self.nodes = []
        for cpu in (cpus[0], cpus[-1]):
            # Each logs in under its name, so that its connections can be told from the others.
            name = unique("test")
            self.client.redis.execute_command(*f"ACL SETUSER {name} on nopass ~* +@all".split())
            node = Node(folder, login(redis.url, name), SETTINGS, name=name, cpus=str(cpu))
            self.nodes.append(stack.enter_context(node))
        self.store = self.nodes[0].store

    def trace(self, role, chat):
        pids = [wait_until(lambda n=n: staff(n, role), f"a {role}")[0] for n in self.nodes]
        return Tracer(pids, self.store, chat.name)

    def id_of(self, node):
        members = self.client.redis.hgetall("sandpool:nodes").items()
        return next((i for i, m in members if msgpack.unpackb(m)["name"] == node.name), None)

    def end_lease(self, node):
        """Return whether it has lapsed. A renewal that was on its way can undo one call."""
        if member := self.id_of(node):
            self.client.redis.zadd("sandpool:leases", {member: 0}, xx=True)
        return not member

    def wait_for_leave(self):
        """Wait until Redis has let the one attempt under way commit."""

        def has_leave():
            records = self.client.redis.hvals("sandpool:attempts")
            return any("committing" in msgpack.unpackb(record) for record in records)

        wait_until(has_leave, "leave to commit")

    @contextlib.contextmanager
    def stale(self, tracer):
        """Pause the halted attempt's node until it has lost its lease; wake both afterwards."""
        [node] = [n for n in self.nodes if n.pid == int(host.status(tracer.pid)["PPid"])]
        node.pause()
        try:
            wait_until(lambda: self.end_lease(node), "the lease to lapse")
            yield
        finally:
            tracer.resume()
            node.resume()
        tracer.wait_until_idle()
        # It renews when it reconnects, which is sooner than its timer would.
        self.client.redis.client_kill_filter(user=node.name)
        wait_until(lambda: self.id_of(node), "the node to join again")

    def holds(self, chat, text):
        """Return the conversation's stored files, ended or not, that have `text` in them."""
        folders = [*self.store.glob(f"*/{chat.name}"), *staged_folders(self.store, chat)]
        paths = [path for folder in folders for path in folder.rglob("*")]
        return [path for path in paths if path.is_file() and text.encode() in path.read_bytes()]


@pytest.fixture(scope="module")
def fleet():
    with contextlib.ExitStack() as stack:
        yield Fleet(stack)


class Case:
    """A job on a conversation of its own, and what it must leave behind."""

    role = "clerk"

    def __init__(self, fleet):
        self.fleet = fleet
        # Not the conversation's own stream, which `end` would clear of a second result.
        self.replies = unique("replies")
        self.chat = fleet.client.conversation(reply_to=self.replies)
        self.job = self.prepare()
        self.tracer = self.ticket = None

    def resend(self):
        return self.fleet.client.result(self.job | {"reply_to": self.chat.name})

    def assert_one_result(self):
        events = self.fleet.client.replies(self.replies)
        results = [e for e in events if (e["id"], e["type"]) == (self.job["id"], "result")]
        assert results == [self.ticket.result()]
        assert "duplicate" not in results[0]

    def assert_journalled(self, result):
        history = self.chat.call("history")["history"]
        [entry] = [entry for entry in history if entry["id"] == self.job["id"]]
        assert (entry["status"], entry["revision"]) == (result["status"], result["revision"])
        assert self.resend() == result | {"duplicate": True}


class Edit(Case):
    before, after = b"one\n", b"one\ntwo\n"

    def prepare(self):
        self.chat.upload({"log": self.before})
        return self.chat.job("edit", path="log", old="one\n", new="one\ntwo\n")

    def check(self, applied=True):
        result = self.ticket.result()
        assert outcome(result) == (OK if applied else ("cancelled", "cancelled"))
        assert self.chat.download("log") == (self.after if applied else self.before)
        assert self.chat.download("log", revision=1) == self.before
        assert result["revision"] == self.chat.call("list")["revision"] == 1 + applied
        reported = [file["sha256"] for file in result.get("files", [])]
        assert reported == [self.chat.list()["log"]["sha256"]] * applied
        self.assert_journalled(result)


class Append(Edit):
    role = "worker"

    def prepare(self):
        self.chat.upload({"log": self.before})
        return self.chat.job("run", language="shell", code="echo two >> log")


class FirstWrite(Case):
    def prepare(self):
        return self.chat.job("write", path="log", text="one\n")

    def check(self):
        result = self.ticket.result()
        assert (outcome(result), result["revision"]) == (OK, 1)
        assert self.chat.download("log") == b"one\n"
        assert len(list(self.fleet.store.glob(f"conversations/{self.chat.name}/*"))) == 1
        self.assert_journalled(result)


class UploadInParts(Case):
    files = UPLOADED

    def prepare(self):
        self.chat.upload({"a": "old"})
        self.upload = Upload(self.files, 6).stage(self.chat)
        return self.chat.job("upload", **self.upload.commit)

    def check(self):
        result = self.ticket.result()
        assert (outcome(result), result["revision"]) == (OK, 2)
        assert {path: self.chat.download(path) for path in self.chat.list()} == self.files
        assert self.upload.staged(self.chat) == 0
        self.assert_journalled(result)


class FirstPart(Case):
    """It ends one file and begins another. Checking it finishes the upload, once."""

    files = UPLOADED

    def prepare(self):
        self.upload = Upload(self.files, 6)
        return self.chat.job("upload_part", **self.upload.parts[0])

    def check(self):
        assert (outcome(self.ticket.result()), self.ticket.result()["staged"]) == (OK, 6)
        if not self.chat.list():
            assert outcome(self.chat.call("upload_part", **self.upload.parts[1])) == OK
            assert outcome(self.upload.finish(self.chat)) == OK
        assert {path: self.chat.download(path) for path in self.chat.list()} == self.files


class Purge(Case):
    def prepare(self):
        self.chat.upload({"private": "secret 1", "other": "hidden", "kept": "plain"})
        self.chat.call("edit", path="private", old="secret 1", new="secret 2")
        return self.chat.job("delete", path="private", purge=True)

    def check(self, left=("kept", "other")):
        result = self.ticket.result()
        assert (outcome(result), result["revision"]) == (OK, 3)
        assert self.fleet.holds(self.chat, "secret") == []
        for revision in (1, 2, 3):
            found = {
                path: outcome(self.chat.call("download", path=path, revision=revision))
                for path in ("private", "other", "kept")
            }
            assert found == {p: OK if p in left else ("rejected", "not_found") for p in found}
        self.assert_journalled(result)


class End(Case):
    def prepare(self):
        self.chat.upload({"private": "secret"})
        return self.chat.job("end")

    def check(self, left=()):
        assert (outcome(self.ticket.result()), self.ticket.result()["revision"]) == (OK, 0)
        assert self.fleet.holds(self.chat, "secret") == self.fleet.holds(self.chat, "private") == []
        assert self.resend()["duplicate"]
        assert tuple(self.chat.list()) == left


@contextlib.contextmanager
def halted(fleet, kind, is_wanted):
    """Yield a case whose first attempt is halted, or None if it ended without that step."""
    case = kind(fleet)
    with fleet.trace(case.role, case.chat) as case.tracer:
        case.ticket = fleet.client.send(case.job)
        yield case if case.tracer.halt_before(is_wanted, case.ticket) else None
    case.assert_one_result()


def at_each_step(fleet, kind, disturb, calls=""):
    """Call disturb(case) on a new case for each step, or each that starts with one of `calls`."""
    visited = []
    for count in itertools.count(1):

        def is_wanted(steps, count=count):
            return sum(step.startswith(calls) for step in steps) == count

        with halted(fleet, kind, is_wanted) as case:
            if not case:
                break
            visited.append(case.tracer.steps[-1])
            print("halted before", visited[-1])
            disturb(case)
    assert kind is FirstPart or any(at_commit([step]) for step in visited), visited
    assert visited[-1] == "tell node", visited


# A pause costs more than a crash, so most sweeps with one keep to the calls that others can see.
VISIBLE = ("tell", "linkat", "symlinkat", "rename")


@pytest.mark.parametrize(
    ("kind", "calls"),
    [(kind, "") for kind in (Edit, FirstWrite, Purge, End, FirstPart, UploadInParts)]
    + [(Append, VISIBLE)],
)
def test_a_job_that_crashes_at_any_step_is_applied_once(fleet, kind, calls):
    def disturb(case):
        case.tracer.kill()
        case.check()

    at_each_step(fleet, kind, disturb, calls)


@pytest.mark.parametrize(
    ("kind", "calls"),
    [(Append, VISIBLE), (FirstWrite, VISIBLE), pytest.param(Edit, "", marks=pytest.mark.slow)],
)
def test_an_attempt_that_wakes_at_any_step_after_its_successor_changes_nothing(fleet, kind, calls):
    def pause(case):
        with fleet.stale(case.tracer):
            case.check()
        case.check()

    at_each_step(fleet, kind, pause, calls)


def test_a_part_that_wakes_at_any_step_neither_spoils_the_files_nor_outlives_an_end(fleet):
    def finish(case):
        with fleet.stale(case.tracer):
            case.check()
        case.check()

    def end(case):
        with fleet.stale(case.tracer):
            assert outcome(case.ticket.result()) == outcome(case.chat.call("end")) == OK
        assert fleet.holds(case.chat, "one") == []

    at_each_step(fleet, FirstPart, finish, ("tell", "write", "rename"))
    at_each_step(fleet, FirstPart, end, ("tell", "mkdirat", "openat"))


def test_one_tenants_large_uploads_leave_the_last_clerk_to_others(fleet):
    with halted(fleet, UploadInParts, at_commit) as first:
        chat = fleet.client.conversation()
        second = chat.send("upload", **Upload({"a": b"1"}, 1).commit)
        second.wait_for("accepted")
        assert fleet.client.conversation(tenant=unique("tenant")).list() == {}
        assert second.poll() == ["accepted"]
        first.tracer.resume()
        first.check()
    assert outcome(second.result()) == ("rejected", "upload_incomplete")


def test_a_worker_paused_past_its_lease_in_an_append_gives_one_line_and_one_result(fleet):
    with halted(fleet, Append, at_commit) as case:
        with fleet.stale(case.tracer):
            case.ticket.result()
        case.check()
        assert len(case.ticket.of_type("started")) >= 2


def test_an_attempt_that_commits_after_losing_its_lease_is_the_one_that_counts(fleet):
    with halted(fleet, Append, at_commit) as case:
        [other] = [p for n in fleet.nodes for p in staff(n, "worker") if p != case.tracer.pid]
        with Tracer([other], fleet.store, case.chat.name) as successor, fleet.stale(case.tracer):
            assert successor.halt_before(at_commit, case.ticket)
            case.tracer.resume()
            entry = fleet.store / successor.steps[-1].split()[1]
            wait_until(entry.exists, "the stale attempt to commit")
            successor.resume()
            case.ticket.result()
    case.check()
    assert len(case.ticket.of_type("started")) == 1


def cancel(case):
    """Send a cancel and wait until the scheduler has acted on it."""
    ticket = case.chat.send("cancel", target=case.job["id"])
    case.chat.call("cancel", target="absent")
    return ticket


def resume(case):
    case.tracer.resume()


def crash(case):
    case.tracer.kill()


def outsleep(case):
    with case.fleet.stale(case.tracer):
        case.ticket.result()


@pytest.mark.parametrize(
    ("kind", "then", "calls"),
    [(Edit, resume, ""), (Edit, crash, ""), (Edit, outsleep, VISIBLE), (Append, resume, VISIBLE)],
)
def test_a_cancel_at_any_step_wins_until_leave_to_commit_is_given(fleet, kind, then, calls):
    def disturb(case):
        too_late = "tell node" in case.tracer.steps[:-1]
        if too_late:
            # The attempt syncs while its request travels, so a cancel could still overtake that.
            fleet.wait_for_leave()
        answer = cancel(case)
        then(case)
        assert answer.result()["cancelled"] is not too_late
        case.check(applied=too_late)

    at_each_step(fleet, kind, disturb, calls)


def test_a_crash_at_any_step_of_recording_a_cancellation_keeps_nothing(fleet):
    for count in itertools.count(1):
        with halted(fleet, Edit, at_request) as case:
            answer = cancel(case)
            last = len(case.tracer.steps) + count
            reached = case.tracer.halt_before(lambda steps, n=last: len(steps) == n, case.ticket)
            if reached:
                case.tracer.kill()
            assert answer.result()["cancelled"]
            case.check(applied=False)
        if not reached:
            break
    assert at_commit([next(step for step in case.tracer.steps if step.startswith("linkat"))])


@pytest.mark.parametrize(
    ("kind", "calls"),
    [(Append, VISIBLE), (FirstWrite, VISIBLE), pytest.param(Edit, "", marks=pytest.mark.slow)],
)
def test_an_attempt_that_wakes_after_an_end_and_a_new_beginning_leaves_no_trace(fleet, kind, calls):
    def disturb(case):
        with fleet.stale(case.tracer):
            assert outcome(case.ticket.result()) == OK
            assert outcome(case.chat.call("end")) == OK
            fresh = case.chat.upload({"new": "life"})
        assert list(case.chat.list()) == ["new"]
        assert case.chat.download("new") == b"life"
        assert [entry["id"] for entry in case.chat.call("history")["history"]] == [fresh["id"]]
        assert fleet.holds(case.chat, "one\n") == fleet.holds(case.chat, "two") == []

    at_each_step(fleet, kind, disturb, calls)


def test_an_end_that_wakes_late_spares_the_new_beginning(fleet):
    def disturb(case):
        with fleet.stale(case.tracer):
            case.check()
            case.chat.upload({"new": "life"})
        case.check(left=("new",))
        assert case.chat.download("new") == b"life"

    at_each_step(fleet, End, disturb, (*VISIBLE, "mkdirat"))


def test_a_purge_that_wakes_late_does_not_undo_a_later_one(fleet):
    def disturb(case):
        with fleet.stale(case.tracer):
            assert outcome(case.chat.call("delete", path="other", purge=True)) == OK
        case.check(left=("kept",))
        assert fleet.holds(case.chat, "hidden") == []

    at_each_step(fleet, Purge, disturb, (*VISIBLE, "openat"))


def test_a_purge_that_wakes_late_leaves_a_later_jobs_work_alone(fleet):
    def after_rewriting(steps):
        return (
            steps[-1].startswith("fsync")
            and steps[-1].endswith("/journal")
            and (steps[-2].startswith("rename"))
        )

    with halted(fleet, Purge, after_rewriting) as case, contextlib.ExitStack() as stack:
        [other] = [p for n in fleet.nodes for p in staff(n, "clerk") if p != case.tracer.pid]
        with fleet.stale(case.tracer):
            case.check()
            later = stack.enter_context(Tracer([other], fleet.store, case.chat.name))
            assert later.halt_before(at_request, case.chat.send("write", path="a", text="b"))
        staged = fleet.store / later.steps[-2].split()[1]
        assert staged.exists()


def test_an_attempt_paused_past_its_deadline_at_the_commit_is_killed_and_applied_once(make_pool):
    deadline = {"attempt_grace_ms": 500, "limits.timeout_ms": 500}
    pool = make_pool(deadline | {"max_attempts": 100})
    is_halted = False
    # On a slow machine the deadline can pass before the attempt has come that far.
    while not is_halted:
        case = Edit(pool)
        with Tracer(host.with_role(pool.pid, "clerk"), pool.store, case.chat.name) as tracer:
            case.ticket = pool.client.send(case.job)
            is_halted = tracer.halt_before(at_commit, case.ticket)
            assert not is_halted or tracer.wait_for_death() == signal.SIGKILL
        case.check()
        case.assert_one_result()
