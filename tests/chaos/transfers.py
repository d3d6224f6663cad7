"""Short conversations that upload in parts among the storm's other load, and finish or give up.

They are stories, as in erasures.py. Each ends by erasing its conversation.
"""

import random

from chaos.erasures import NOT_ERASED, OK
from chaos.errors.disk import Disk
from support import MB, outcome
from support.uploads import Upload

BAD_TRANSFER = "wrong transfer"
PART = 2 * MB
# What follows an upload that stops half-way. None means that it is finished instead.
WAYS = {
    "large transfers": None,
    "transfers cut by a purge": {"op": "delete", "path": "note", "purge": True},
    "transfers cut by an end": {"op": "end"},
    "transfers dropped": {"op": "upload_drop", "upload": "large"},
}


class Story:
    """One in the conversation `name`. Whatever goes wrong is added to `findings`."""

    def __init__(self, store, name, findings):
        self._store, self._name, self._findings = store, name, findings
        self._secret = f"secret of {name}."
        chance = random.Random(name)
        noise = chance.randbytes(chance.randrange(2 * PART, 4 * PART))
        self._files = {"small": self._secret.encode(), "large": self._secret.encode() + noise}
        self._upload = Upload(self._files, PART, "large")

    def tell(self, way):
        yield from self._ask({"op": "write", "path": "note", "text": "A note\n"})
        if interruption := WAYS[way]:
            yield from self._give_up(interruption)
        else:
            yield from self._finish()
        yield from self._ask({"op": "end"})
        self._expect_nothing_stored("end")

    def _expect(self, holds, complaint, kind=BAD_TRANSFER):
        if not holds:
            self._findings.append((kind, f"{self._name}: {complaint}"))

    def _expect_nothing_stored(self, op):
        places = [*self._store.glob(f"*/{self._name}"), self._store / "staging"]
        found = [path for place in places for path in Disk(place).holders(self._secret)]
        self._expect(not found, f"after {op}, its bytes are in {found}", NOT_ERASED)

    def _ask(self, step, expected=OK):
        job = yield step
        told = f"{job.id} ({job.fields['op']}) ended with {job.answer['error']}"
        self._expect(outcome(job.answer) == expected, told)
        return job

    def _stage(self, parts):
        for part in parts:
            job = yield from self._ask({"op": "upload_part"} | part)
            staged = job.answer.get("staged")
            self._expect(staged == part["offset"] + len(part["data"]), f"{staged} bytes are staged")

    def _commit(self, expected=OK):
        return (yield from self._ask({"op": "upload"} | self._upload.commit, expected))

    def _give_up(self, interruption):
        yield from self._stage(self._upload.parts[:2])
        yield from self._ask(interruption)
        self._expect_nothing_stored(interruption["op"])
        yield from self._commit(("rejected", "upload_incomplete"))

    def _finish(self):
        yield from self._stage(self._upload.parts)
        commit = yield from self._commit()
        revision = commit.answer["revision"]
        yield from self._ask({"op": "write", "path": "large", "text": "Replaced\n"})
        yield from self._ask(commit)
        self._expect(commit.answer.get("duplicate"), "a resend of the upload is no duplicate")
        history = (yield from self._ask({"op": "history"})).answer.get("history", [])
        ops = [entry["op"] for entry in history]
        self._expect(ops == ["write", "upload", "write"], f"the journal has {ops}")
        for path, data in self._files.items():
            for offset in range(0, len(data), PART):
                piece = {"path": path, "revision": revision, "offset": offset, "length": PART}
                job = yield from self._ask({"op": "download"} | piece)
                is_right = job.answer.get("data") == data[offset : offset + PART]
                self._expect(is_right, f"{path} has other bytes at {offset}")
