"""Short conversations that store a secret and erase it, among the storm's other load.

A story is a generator: it yields a job's fields, or an earlier job to send again, and is given the
job once that is answered.
"""

from chaos.errors.disk import Disk
from support import outcome

NOT_ERASED = "not erased"
OK = ("ok", None)
WAYS = {
    "purges": {"op": "delete", "path": "private", "purge": True},
    "ends": {"op": "end"},
    "copies and moves": {"op": "delete", "path": "box", "purge": True},
}
# The load's other jobs are appending to this file meanwhile.
BUSY_FILE = {"conversation": "chat0", "source": "log.txt", "destination": "box/log"}
# Each of these would be refused, or make another revision, if it were applied twice.
REARRANGING = (
    {"op": "mkdir", "path": "box"},
    {"op": "copy", "files": [BUSY_FILE, {"source": "private", "destination": "box/twin"}]},
    {"op": "move", "source": "private", "destination": "box/moved"},
)


def story(store, name, way, findings):
    """Tell one in the conversation `name`, and add to `findings` whatever goes wrong."""
    secret = f"secret of {name}"

    def expect(holds, complaint):
        if not holds:
            findings.append((NOT_ERASED, f"{name}: {complaint}"))

    def expect_nothing_stored(when):
        found = [path for at in store.glob(f"*/{name}") for path in Disk(at).holders(secret)]
        expect(not found, f"{when}, the secret is in {found}")

    write = yield {"op": "write", "path": "private", "text": f"{secret}\n"}
    edit = yield {"op": "edit", "path": "private", "old": secret, "new": f"the {secret}"}
    if way == "copies and moves":
        for revision, step in enumerate(REARRANGING, 3):
            answer = (yield step).answer
            expect((outcome(answer), answer["revision"]) == (OK, revision), f"it got {answer}")
        log = (yield {"op": "download", "path": "box/log"}).answer
        expect(log.get("data", b"").endswith(b"END\n"), f"the copy of the log is {log}")
    erasure = yield WAYS[way]
    for job in (write, edit, erasure):
        expect(outcome(job.answer) == OK, f"{job.id} ended with {job.answer['error']}")
    expect_nothing_stored(f"when {erasure.id} is answered")
    answer = (yield write).answer
    expected = ("rejected", "expired") if way == "ends" else OK
    expect(outcome(answer) == expected and answer.get("duplicate"), f"a resend got {answer}")
    listing = (yield {"op": "list"}).answer
    expect(listing.get("files") == [], f"`list` says {listing}")
    expect_nothing_stored("after a resend")
