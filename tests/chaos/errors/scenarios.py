"""What the sweep fails the calls of. Each scenario is a history, and one job that follows it."""

from dataclasses import dataclass, replace

from support.uploads import Upload

CHAT = "chat"
# Text that a scenario must erase from the disk, if it is `erasing`.
SECRET = "top-secret"
PATHS = ("log", "private", "docs/a", "docs/b", "big", "new/c")
# More than a worker copies into a cell, and more than half of the rig's quota.
BIG = "0123456789abcde\n" * 36000
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="2" height="2"><circle r="1"/></svg>'
RETENTION_HOURS = 720


def job(op, conversation=CHAT, **fields):
    return {"conversation": conversation, "op": op} | fields


def write(path, text, **fields):
    return job("write", path=path, text=text, **fields)


def upload(files):
    return job("upload", files=[{"path": p, "data": text.encode()} for p, text in files.items()])


def shell(code, **fields):
    return job("run", language="shell", code=code, **fields)


def python(code, **fields):
    return job("run", language="python", code=code, context="main", **fields)


@dataclass(frozen=True)
class Scenario:
    history: tuple
    # Without a job, it is the retention sweep that meets the faults.
    job: dict | None
    outcome: tuple = ("ok", None)
    erasing: bool = False
    # Sends a cancel with the job, or once it has "started".
    cancel: str | None = None
    # The call before which the first attempt is killed, as inject.c takes it.
    crash: str | None = None
    # A job after the history whose store fails once it has written, so that it leaves its files.
    mishap: dict | None = None
    # Folders, modes and the files of skills show only in a run, which makes a trial slower.
    looks_inside: bool = False
    # (part of a path, hours): what to backdate
    ages: tuple = ()
    # The job that comes next, if what this one did shows only then.
    sequel: dict | None = None


FIRST = write("private", f"{SECRET} 1\n", id="first")
PLAIN = (
    FIRST,
    shell("echo one >log; mkdir docs; echo a >docs/a; echo b >docs/b"),
    job("edit", path="private", old=f"{SECRET} 1", new=f"{SECRET} 2"),
)
LARGE = (*PLAIN, write("big", BIG))
ENDED = (*PLAIN, job("end", id="ending"))
NEIGHBOURS = (
    write("log", "b\n", conversation="b"),
    write("log", "c\n", conversation="c", tenant="c"),
)
SKILL = job("skill_create", name="brand", description="Ours", text="Old\n", paths=["docs/a"])
SKILLED = (*PLAIN, SKILL, job("skill_mount", name="brand"))
NEW_SKILL = SKILL | {"description": "New", "text": "New\n", "paths": ["docs/b"]}
ANN = {"user": "ann"}
# The tenant's skill of the same name is what a failed look-up of the user's would fall back to.
OWN_SKILL = NEW_SKILL | ANN
OWN_SKILLED = (*PLAIN, SKILL, OWN_SKILL)
UPLOADED = (write("log", "one\n"), upload({"private": SECRET}))

EDIT = job("edit", path="log", old="one\n", new="one\ntwo\n")
CHANGES = shell(
    "echo two >>log; echo A >docs/a; chmod +x private; rm docs/b; mkdir new; echo c >new/c"
)
COUNT = shell("wc -c <private >>log")
SLEEP = shell("echo two >>log; exec sleep 600")
MANY = shell("mkdir many; cd many; seq 120 | xargs touch", id="many")
PURGE = job("delete", path="private", purge=True)
# Each of the two parts ends one file and begins the next.
IN_PARTS = Upload({"private": SECRET.encode(), "new/c": b"c" * 12, "log": b"two\n"}, 16, "parts")
PART, LAST_PART = (job("upload_part", **part) for part in IN_PARTS.parts)
COMMIT = job("upload", **IN_PARTS.commit)
STAGED = (write("log", "one\n"), PART, LAST_PART)
FROM_B = {"conversation": "b", "source": "log", "destination": "new/c"}
# A failed look-up must not pass for a missing source.
COPY = job("copy", files=[FROM_B, {"source": "private", "revision": 1}], skip_missing=True)
MOVE = job("move", source="private", destination="docs/b", overwrite=True)
MORTAL = (*PLAIN, job("configure", ttl_s=2 * 3600, metadata={"note": SECRET}))
REMEMBERING = (*PLAIN, python("text, n = open('private').read(), 1"))
COUNTED = (*REMEMBERING, python("n += 1"))
# What became of the variables shows in the file that this writes.
RECALL = python("open('log', 'w').write(str(globals().get('n')))")
CANCELLED = ("cancelled", "cancelled")

SCENARIOS = {
    "first_write": Scenario((), write("log", "one\n")),
    "write": Scenario(PLAIN, write("new/c", "c\n")),
    "upload": Scenario(PLAIN, upload({"log": "two\n", "new/c": "c\n", "docs/a": "b\n"})),
    "first_part": Scenario(STAGED[:1], PART, sequel=LAST_PART),
    "last_part": Scenario(STAGED[:2], LAST_PART, sequel=COMMIT),
    "upload_in_parts": Scenario(STAGED, COMMIT),
    "upload_drop": Scenario(STAGED, job("upload_drop", upload="parts"), erasing=True),
    "purge_with_parts": Scenario(STAGED, PURGE | {"path": "log"}, erasing=True),
    "end_with_parts": Scenario(STAGED, job("end"), erasing=True),
    "abandoned_parts": Scenario(STAGED, None, erasing=True, ages=(("staging", 2),)),
    "edit": Scenario(PLAIN, EDIT),
    "delete": Scenario(PLAIN, job("delete", path="docs")),
    "restore": Scenario(PLAIN, job("restore", revision=1)),
    "copy": Scenario((*PLAIN, write("log", "of b\n", conversation="b")), COPY),
    "first_copy": Scenario(NEIGHBOURS, job("copy", files=[FROM_B])),
    "move": Scenario(PLAIN, MOVE),
    "mkdir": Scenario(PLAIN, job("mkdir", path="new/c")),
    "prune": Scenario(LARGE, write("big", BIG.upper())),
    "configure": Scenario(PLAIN, job("configure", enabled=False)),
    "list": Scenario(PLAIN, job("list")),
    "read": Scenario(PLAIN, job("read", path="log")),
    "download": Scenario(PLAIN, job("download", path="private", revision=1)),
    "history": Scenario(PLAIN, job("history")),
    "view": Scenario((write("log", SVG),), job("view", path="log")),
    "conversations": Scenario(PLAIN + NEIGHBOURS, job("conversations")),
    "all_conversations": Scenario(PLAIN + NEIGHBOURS, job("conversations", all_tenants=True)),
    "other_tenant": Scenario(PLAIN, write("log", "x", tenant="c"), ("rejected", "forbidden")),
    "run_copied": Scenario(PLAIN, CHANGES, looks_inside=True),
    "run_overlaid": Scenario(LARGE, CHANGES, looks_inside=True),
    "run_uncommitted": Scenario(
        PLAIN, shell("cat private >log", commit=False, revision=2, return_files=True)
    ),
    "run_overlaid_uncommitted": Scenario(
        LARGE, shell("cat private >log; rm -r docs", commit=False, return_files=True)
    ),
    "run_overlaid_moves": Scenario(
        LARGE, shell("mv docs new; mv new/a new/c; mkdir docs; mv log docs/b"), looks_inside=True
    ),
    "run_with_skill": Scenario(SKILLED, shell("cat /skills/brand/docs/a >>log")),
    "run_with_context": Scenario(REMEMBERING, python("n += 1; n", rich=True), sequel=RECALL),
    "restore_of_context": Scenario(COUNTED, job("restore", revision=4), sequel=RECALL),
    "forget": Scenario(REMEMBERING, job("forget")),
    "purge_with_context": Scenario(COUNTED, PURGE, erasing=True),
    "purge": Scenario(PLAIN, PURGE, erasing=True),
    "purge_renamed": Scenario(
        (*PLAIN, shell("mv private docs/b")), PURGE | {"path": "docs/b"}, erasing=True
    ),
    "purge_moved": Scenario((*PLAIN, MOVE), PURGE | {"path": "docs/b"}, erasing=True),
    "delete_after_run": Scenario(UPLOADED, COUNT, erasing=True),
    "delete_after_overlaid_run": Scenario((*UPLOADED, write("big", BIG)), COUNT, erasing=True),
    "end": Scenario(PLAIN, job("end"), erasing=True),
    "write_after_end": Scenario(ENDED, write("log", "anew\n"), erasing=True),
    "resend": Scenario(PLAIN, FIRST),
    "resend_of_long_lists": Scenario((*PLAIN, MANY), MANY),
    "resend_cancelled": Scenario(PLAIN, FIRST, cancel="at once"),
    "resend_expiring": Scenario(PLAIN, FIRST | {"max_wait_ms": 1}),
    "resend_after_end": Scenario(ENDED, FIRST, ("rejected", "expired"), erasing=True),
    "resend_of_end": Scenario((*ENDED, write("log", "anew\n")), ENDED[-1], erasing=True),
    "cancel_waiting": Scenario(PLAIN, SLEEP, CANCELLED, cancel="at once"),
    "cancel_running": Scenario(PLAIN, SLEEP, CANCELLED, cancel="started"),
    "skill_create": Scenario(PLAIN, SKILL),
    "skill_replace": Scenario(SKILLED, NEW_SKILL, looks_inside=True),
    "skill_delete": Scenario((*PLAIN, SKILL), job("skill_delete", name="brand")),
    "skill_mount": Scenario((*PLAIN, SKILL), job("skill_mount", name="brand")),
    "skill_list": Scenario((*PLAIN, SKILL), job("skill_list")),
    "own_skill_create": Scenario(OWN_SKILLED[:-1], OWN_SKILL),
    "own_skill_delete": Scenario(OWN_SKILLED, job("skill_delete", name="brand") | ANN),
    "own_skill_mount": Scenario(OWN_SKILLED, job("skill_mount", name="brand") | ANN),
    "leftovers_and_a_job": Scenario(PLAIN, write("new/c", "c\n"), mishap=EDIT),
    "leftovers_and_a_sweep": Scenario(PLAIN, None, mishap=EDIT, ages=(("tmp", 25),)),
    "retention": Scenario(
        (*PLAIN, *NEIGHBOURS, job("end", "c", tenant="c")),
        None,
        erasing=True,
        ages=((CHAT, RETENTION_HOURS + 1), ("c", 25)),
    ),
    "ttl_and_a_sweep": Scenario(MORTAL, None, erasing=True, ages=((CHAT, 3),)),
    "ttl_and_a_job": Scenario(MORTAL, write("log", "anew\n"), erasing=True, ages=((CHAT, 3),)),
    "ttl_of_the_living": Scenario(MORTAL, EDIT, ages=((CHAT, 1),)),
    "retention_of_the_living": Scenario(PLAIN, None, ages=((CHAT, RETENTION_HOURS - 1),)),
}

# The recovery from a crash: which job dies, and before which call.
CRASHES = {
    "crash_before_leave": ("edit", "1 write */tmp/*"),
    "crash_before_commit": ("edit", "1 linkat */journal/*"),
    "crash_after_commit": ("edit", "1 fsync */journal"),
    "crash_in_first_write": ("first_write", "1 linkat */journal/*"),
    "crash_in_part": ("last_part", "1 fdatasync */staging/*"),
    "crash_in_upload_in_parts": ("upload_in_parts", "1 linkat */journal/*"),
    "crash_in_copy": ("copy", "2 linkat */data/*"),
    "crash_in_prune": ("prune", "2 unlinkat */data/*"),
    "crash_in_purge": ("purge", "2 renameat *"),
    "crash_before_erasing": ("end", "1 fsync */journal"),
    "crash_in_end": ("end", "1 unlinkat */data/*"),
    "crash_in_skill_create": ("skill_create", "1 fsync */journal"),
    "crash_in_own_skill_create": ("own_skill_create", "1 fsync */journal"),
}
SCENARIOS |= {name: replace(SCENARIOS[base], crash=at) for name, (base, at) in CRASHES.items()}
