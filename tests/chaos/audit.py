"""Compares what clients sent and were told with the reply streams, the files and the journal."""

import collections
import functools
import hashlib
import itertools
import time
from dataclasses import dataclass

import msgpack

from chaos.erasures import NOT_ERASED
from chaos.load import LAST_LINE, LOG, SILENCE_S, is_unserved
from chaos.transfers import BAD_TRANSFER
from support import outcome

LOST = "lost"
TWICE = "applied twice"
DISORDER = "out of order"
DISAGREES = "disagrees with the store"
STRAY = "stray event"
KINDS = (LOST, TWICE, DISORDER, DISAGREES, STRAY, NOT_ERASED, BAD_TRANSFER)
OF_ONE_SENDING = {"v", "type", "id", "tenant", "trace", "duplicate", "published_ms"}


@dataclass
class Evidence:
    """All that is known of one conversation."""

    jobs: dict
    events: list
    lines: list
    history: list
    revocations: dict
    # After a fail-over the streams have gaps, so only the store and the clients are witnesses.
    streams_are_whole: bool

    def appends(self):
        return [job for job in self.jobs.values() if job.fields["op"] != "cancel"]

    def applied(self):
        return [line.split()[0] for line in self.lines]

    def results(self, job):
        return self._results[job.id]

    @functools.cached_property
    def _results(self):
        results = collections.defaultdict(list)
        for event in self.events:
            if event["type"] == "result":
                results[event["id"]].append(event)
        return results

    def by_sending(self):
        events = collections.defaultdict(list)
        for event in self.events:
            events[event["trace"]].append(event)
        return [(j, s, events[s.trace]) for j in self.jobs.values() for s in j.sendings]


def read_history(chat):
    entries, more = [], True
    while more:
        page = chat.call("history", after=entries[-1]["entry"] if entries else 0, limit=1000)
        assert page["status"] == "ok", page
        entries += page["history"]
        more = page["more"]
    return entries


def read_events(client, name):
    return [
        msgpack.unpackb(fields[b"event"]) | {"published_ms": int(entry.split(b"-")[0])}
        for entry, fields in client.redis.xrange(client.reply_key(name))
    ]


def gather(fleet, load):
    """Return each conversation's evidence, once the needless resends have been served too."""
    client = fleet.redis.client()
    deadline = time.monotonic() + SILENCE_S
    while client.redis.xlen("sandpool:jobs") and time.monotonic() < deadline:
        time.sleep(0.05)
    found, revocations = [], fleet.revocations()
    for name in load.conversations:
        chat = client.conversation(name, reply_to="audit")
        jobs = {job.id: job for job in load.jobs.values() if job.conversation == name}
        lines = chat.download(LOG).decode().removesuffix(LAST_LINE).splitlines()
        # The first entry made the empty log.
        history = read_history(chat)[1:]
        whole = not fleet.redis.loses_writes
        found.append(Evidence(jobs, read_events(client, name), lines, history, revocations, whole))
    return found


def check_each_job_counts_once(evidence):
    applied = collections.Counter(evidence.applied())
    journalled = collections.Counter(entry["id"] for entry in evidence.history)
    for job in evidence.jobs.values():
        if not job.answer:
            yield LOST, f"{job.id} was never answered"
    for job in evidence.appends():
        if job.answer and job.answer["status"] == "ok" and not applied[job.id]:
            yield LOST, f"{job.id} was answered ok, and is not in the file"
        if applied[job.id] > 1 or journalled[job.id] > 1:
            yield TWICE, f"{job.id} has {applied[job.id]} lines, {journalled[job.id]} entries"
    for stranger in applied.keys() - evidence.jobs.keys():
        yield DISAGREES, f"the file has a line of {stranger}, which was not sent there"


def check_journal_against_file(evidence):
    changes = [entry for entry in evidence.history if entry["status"] == "ok"]
    if [entry["id"] for entry in changes] != evidence.applied():
        yield DISAGREES, f"history and file differ: {evidence.applied()}"
        return
    text = ""
    for revision, (entry, line) in enumerate(zip(changes, evidence.lines, strict=True), 2):
        text += f"{line}\n"
        digest = hashlib.sha256((text + LAST_LINE).encode()).hexdigest()
        result = entry["result"]
        if (result["revision"], [f["sha256"] for f in result["files"]]) != (revision, [digest]):
            yield DISAGREES, f"{entry['id']} reports another file than revision {revision}"
        if entry["op"] == "run" and result["stdout"] != f"{line}\n":
            yield DISAGREES, f"{entry['id']} has one execution's output and another's file"


def essence(result):
    return {key: value for key, value in result.items() if key not in OF_ONE_SENDING}


def check_results_against_journal(evidence):
    stored = {entry["id"]: entry["result"] for entry in evidence.history}
    targets = {job.fields.get("target") for job in evidence.jobs.values()}
    applied = set(evidence.applied())
    for job in evidence.appends():
        expected = {"ok", "internal_error"} | ({"cancelled"} if job.id in targets else set())
        # A resend that is already waiting shares the fate of the sending before it.
        patient = itertools.takewhile(lambda sending: not sending.max_wait_ms, job.sendings)
        hurried = {sending.trace for sending in job.sendings[len(list(patient)) :]}
        for result in filter(None, [*evidence.results(job), job.answer]):
            status = result["status"]
            if status not in expected and not (is_unserved(result) and result["trace"] in hurried):
                yield STRAY, f"{job.id} ended {status} for no cause: {result['error']['message']}"
            if status == "ok" and essence(result) != essence(stored.get(job.id, {})):
                yield DISAGREES, f"{job.id} was answered with a result that is not the journal's"
            if status == "cancelled" and job.id in applied:
                yield DISAGREES, f"{job.id} was answered cancelled, and is in the file"
    for job in evidence.jobs.values():
        if job.answer and job.answer.get("cancelled") and job.fields["target"] in applied:
            yield DISAGREES, f"{job.id} says it cancelled {job.fields['target']}, which is applied"


def check_refusals(evidence):
    """`expired` and `worker_lost` say that nothing changed, so no earlier sending may apply."""
    for job in evidence.appends():
        numbers = {sending.trace: sending.number for sending in job.sendings}
        results = sorted(evidence.results(job), key=lambda result: numbers[result["trace"]])
        since_applied = itertools.dropwhile(lambda result: result["status"] != "ok", results)
        for code in {outcome(result)[1] for result in since_applied} & {"expired", "worker_lost"}:
            yield DISAGREES, f"a resend of {job.id} was answered {code}, and it is in the file"


def check_order(evidence):
    """A job takes the place of the sending that applied it.

    That is its first to arrive, unless that one failed or expired: the resend then joins the
    back of the queue, behind jobs that were sent without waiting for the result.
    """
    places = []
    for job in filter(None, map(evidence.jobs.get, evidence.applied())):
        numbers = {sending.trace: sending.number for sending in job.sendings}
        if not evidence.streams_are_whole:
            places.append((job.sendings[0].number, job.id))
            continue
        served = [r for r in evidence.results(job) if not is_unserved(r)]
        firsts = [result for result in served if not result.get("duplicate")]
        if not firsts:
            yield DISAGREES, f"{job.id} was applied by a sending that was answered as failed"
        elif len(firsts) > 1:
            yield TWICE, f"{job.id} has {len(firsts)} results that are not marked duplicate"
        else:
            places.append((numbers[firsts[0]["trace"]], job.id))
    for (earlier, first), (later, second) in itertools.pairwise(places):
        if earlier > later:
            yield DISORDER, f"{first} was applied before {second}, which was sent first"


def check_sendings(evidence):
    """Resending would hide a job that the pool drops, so each sending must have its own result."""
    if not evidence.streams_are_whole:
        return
    for job, sending, events in evidence.by_sending():
        label = f"{job.id} (sending {sending.number})"
        types = [event["type"] for event in events]
        if "result" not in types and (sending.acknowledged or events):
            yield LOST, f"{label} reached Redis and has no result"
        if types.count("result") > 1 or types.count("accepted") > 1:
            yield STRAY, f"{label} was accepted or answered twice: {types}"
        elif "result" in types[:-1]:
            yield STRAY, f"{label} has events after its result: {types}"
        yield from check_attempts(label, events)


def check_attempts(label, events):
    """Once an attempt has been heard from, those before it are revoked."""
    attempts = [event["attempt"] for event in events if "attempt" in event]
    if attempts != sorted(attempts):
        yield STRAY, f"{label} has events of a revoked attempt: attempts {attempts}"
    stdout = events[-1].get("stdout") if events else None
    printers = {e["attempt"] for e in events if e["type"] == "output" and e["text"] == stdout}
    if printers and max(attempts) not in printers:
        yield STRAY, f"{label} has the result of a revoked attempt"


def check_revoked_attempts_are_silent(evidence):
    """A scheduler logs a loss after the token is gone, and it shares its clock with Redis."""
    for event in evidence.events:
        revoked_ms = evidence.revocations.get((event["trace"], event.get("attempt")))
        if revoked_ms and (late_ms := event["published_ms"] - revoked_ms) > 0:
            yield STRAY, f"{event['id']} has `{event['type']}` {late_ms} ms after its revocation"


CHECKS = (
    check_each_job_counts_once,
    check_journal_against_file,
    check_results_against_journal,
    check_refusals,
    check_order,
    check_sendings,
    check_revoked_attempts_are_silent,
)


def audit(conversations):
    """Return every finding as (kind, sentence)."""
    return [finding for each in conversations for check in CHECKS for finding in check(each)]


def tally(conversations):
    """Return counts that show what the clients went through."""
    jobs = [job for each in conversations for job in each.appends()]
    results = [r for each in conversations for job in each.appends() for r in each.results(job)]
    return {
        "appending jobs": len(jobs),
        "applied": sum(len(each.lines) for each in conversations),
        "cancelled": sum(bool(j.answer) and j.answer["status"] == "cancelled" for j in jobs),
        "resends": sum(len(job.sendings) - 1 for job in jobs),
        "duplicate results": sum(result.get("duplicate", False) for result in results),
        "internal errors": sum(result["status"] == "internal_error" for result in results),
        "expired": sum(outcome(result)[1] == "expired" for result in results),
        "sendings that Redis forgot": sum(
            sending.acknowledged and not events
            for each in conversations
            for _, sending, events in each.by_sending()
        ),
    }
