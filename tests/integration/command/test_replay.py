"""`sandpool replay`, and the `return_files` field that it rests on."""

import contextlib
import hashlib
import json
import os
import pty
import re
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import BUILD, MB, outcome, unique, wait_until
from support.held import HeldRun, find_process

# Writes each format with the current time in it. The word in it is planted by the test.
DOCUMENTS = """
    import gzip, sys, time, uuid, zipfile
    import docx, matplotlib.pyplot as plt, openpyxl, pptx
    from reportlab.pdfgen.canvas import Canvas
    word = uuid.uuid4().hex if sys.argv[1:] else "steady"
    book = openpyxl.Workbook(); book.active["B2"] = word; book.save("a.xlsx")
    text = docx.Document(); text.add_paragraph(word); text.save("a.docx")
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = word; deck.save("a.pptx")
    page = Canvas("a.pdf"); page.drawString(50, 50, word); page.save()
    with zipfile.ZipFile("a.zip", "w") as archive: archive.write("a.xlsx")
    with gzip.open("a.gz", "wt") as packed: packed.write(word)
    plt.figure(figsize=(4, 1)); plt.title(word); plt.savefig("a.svg")
    plt.savefig("a.png", metadata={"Creation Time": str(time.time())})
"""
RANDOM = "cat /proc/sys/kernel/random/uuid"
ZIP_TICK_S = 2


@pytest.fixture(scope="module")
def small(make_module_pool):
    """One worker, and limits that are easy to reach."""
    return make_module_pool({"limits.job_mb": 1, "limits.workspace_mb": 2, "log_jobs": False})


def command(pool, *words):
    return [BUILD / "sandpool", "replay", "--redis", pool.url, *map(str, words)]


def call(pool, *words):
    return subprocess.run(command(pool, *words), capture_output=True, text=True, check=False)


def replay(pool, *words):
    """Return the exit code and {conversation: line}."""
    done = call(pool, "--json", *words)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert len({line["conversation"] for line in lines}) == len(lines)
    return done.returncode, {line["conversation"]: line for line in lines}


def replay_one(pool, chat, *words):
    code, lines = replay(pool, "--conversation", chat.name, *words)
    return code, lines[chat.name]


def counts(line):
    return line["runs"], line["differences"], line["skipped"]


def differing(line):
    return [
        {item.get("path", item["what"]) for item in finding["differs"]}
        for finding in line["findings"]
    ]


def test_return_files_gives_the_bytes_that_fit(small):
    chat = small.conversation()
    chat.upload({"old": "1"})
    code = "rm old; : >empty; printf '\\0\\377' >raw; for n in 1 2; do seq 99999 >big$n; done"
    result = chat.shell(code, commit=False, return_files=True)
    data = {entry["path"]: entry.get("data") for entry in result["files"]}
    assert (data["old"], data["empty"], data["raw"]) == (None, b"", b"\0\xff")
    big = "".join(f"{n}\n" for n in range(1, 100_000)).encode()
    assert {data["big1"], data["big2"]} == {big, None}
    assert all("data" not in entry for entry in chat.shell(code, commit=False)["files"])
    assert outcome(chat.shell(code, return_files=True)) == ("rejected", "invalid_job")
    assert set(chat.list()) == {"old"}


def test_each_run_is_repeated_on_what_it_had(pool, chat):
    chat.upload({"n": "1", "add.sh": 'echo "$1" >>n; cat - n'})
    chat.call("run", path="add.sh", args=["2"], stdin=b"\xfftyped")
    chat.run("import os; os.rename('n', 'm'); open('m').read()")
    chat.call("run", path="fail.py", code="print(open('m').read()); exit(3)")
    chat.shell(f"{RANDOM}; sleep 600", limits={"timeout_ms": 300})
    chat.upload({"n": "other", "add.sh": "other"})
    code, line = replay_one(pool, chat)
    assert (code, counts(line)) == (0, (4, 0, 0))


def test_a_run_is_repeated_as_its_user_and_with_their_own_skills(pool):
    chat = pool.conversation(tenant=unique("tenant"))
    who = ["--redis", pool.url, "--conversation", chat.name, "--tenant", chat.defaults["tenant"]]
    for user in ("ann", "bob"):
        for words in (
            ["skill-create", "own", "--description", "Mine", "--text", user],
            ["skill-mount", "own"],
            ["run", "--language", "shell", "--code", f"grep {user} /skills/own/SKILL.md"],
        ):
            subprocess.run([BUILD / "sandpool", *words, *who, "--user", user], check=True)
    chat.call("skill_delete", name="own", user="bob")
    _, line = replay_one(pool, chat)
    assert counts(line) == (2, 0, 1) and "the skill own" in line["findings"][0]["reason"]


def test_each_kind_of_difference_is_named(pool, chat):
    chat.shell(RANDOM)
    chat.run("import uuid; uuid.uuid4()")
    chat.shell(f"{RANDOM} >noise; echo 1 >steady; {RANDOM} >&2")
    chat.shell(f"touch $({RANDOM})")
    chat.call("skill_mount", name="xlsx")
    chat.shell("test ! -e /skills/docx")
    chat.call("skill_mount", name="docx")
    code, line = replay_one(pool, chat)
    assert (code, counts(line)) == (1, (5, 5, 0))
    stdout, value, content, names, ending = differing(line)
    assert (stdout, value, content) == ({"stdout"}, {"value"}, {"noise"})
    assert (len(names), ending) == (2, {"status", "exit_code"})
    assert 'status: was "ok", is "error"' in call(pool, "--conversation", chat.name).stdout


def test_time_stamps_in_documents_are_no_difference_but_a_word_is(pool):
    steady, changing = pool.conversation(), pool.conversation()
    tickets = steady.start(DOCUMENTS), changing.start(DOCUMENTS, args=["change"])
    first, second = (ticket.result() for ticket in tickets)
    assert (first["status"], second["status"], len(first["files"])) == ("ok", "ok", 8)
    written = time.time() // ZIP_TICK_S
    wait_until(lambda: time.time() // ZIP_TICK_S > written, "a zip file's clock to move on")
    again = steady.run(DOCUMENTS, commit=False, revision=0)
    assert not {f["sha256"] for f in first["files"]} & {f["sha256"] for f in again["files"]}
    code, lines = replay(pool, "--conversation", steady.name, changing.name)
    assert (code, counts(lines[steady.name])) == (1, (1, 0, 0))
    assert differing(lines[changing.name]) == [{entry["path"] for entry in second["files"]}]
    details = [item["detail"] for item in lines[changing.name]["findings"][0]["differs"]]
    assert not [detail for detail in details if "unreadable" in detail]


def test_the_comparison_imports_nothing_from_the_workspace(pool, chat):
    chat.upload({"tarfile.py": "raise SystemExit(9)"})
    chat.shell(f"name=$({RANDOM}); echo same >$name; gzip -c $name >a.gz; rm $name")
    code, line = replay_one(pool, chat)
    assert (code, counts(line)) == (0, (1, 0, 0))


def purged_input(pool, chat):
    chat.upload({"secret": "1"})
    chat.shell("cat secret")
    chat.call("delete", path="secret", purge=True)


def purged_code(pool, chat):
    chat.call("run", path="a.sh", code="echo 1")
    chat.call("delete", path="a.sh", purge=True)


def purged_output(pool, chat):
    chat.shell(f"{RANDOM} | gzip >a.gz")
    chat.call("delete", path="a.gz", purge=True)


def pruned(pool, chat):
    chat.upload({"a": "first"})
    chat.shell("cat a")
    for _ in range(4):
        chat.upload({"a": os.urandom(MB * 3 // 4)})


def cancelled(pool, chat):
    with HeldRun(pool, chat) as run:
        chat.call("cancel", target=run.ticket.id)
        run.ticket.result()


def changed_skill(pool, chat):
    chat.call("skill_create", name="own", description="Mine", text="one")
    chat.call("skill_mount", name="own")
    chat.shell("cat /skills/own/SKILL.md")
    chat.call("skill_create", name="own", description="Mine", text="two")


def disabled(pool, chat):
    chat.shell(":")
    chat.call("configure", enabled=False)


def many_files(pool, chat):
    chat.shell("touch {1..11}")


def large_file(pool, chat):
    chat.shell(f"head -c {MB} /dev/urandom >a.zip")


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (purged_input, "an input was purged"),
        (purged_code, "its code was purged"),
        (purged_output, "a.gz cannot be compared: its stored version"),
        (pruned, "pruned"),
        (cancelled, "cancelled"),
        (changed_skill, "the skill own"),
        (disabled, "disabled"),
        (many_files, "limits.output_files"),
        (large_file, "limits.job_mb"),
    ],
)
def test_a_run_that_cannot_be_compared_is_skipped(small, prepare, reason):
    chat = small.conversation()
    prepare(small, chat)
    code, line = replay_one(small, chat)
    assert (code, counts(line)) == (2, (1, 0, 1))
    assert reason in line["findings"][0]["reason"]


def test_another_time_zone_or_a_lower_limit_skips_and_no_pool_is_trouble(make_pool):
    pool = make_pool()
    chat = pool.conversation()
    chat.shell("date +%Z")
    pool.command += ["--set", "timezone=Asia/Tokyo", "--set", "limits.timeout_ms=9000"]
    pool.stop()
    done = call(pool, "--all", "--wait", 0)
    assert (done.returncode, done.stdout) == (2, "")
    pool.start()
    assert "time zone UTC" in replay_one(pool, chat)[1]["findings"][0]["reason"]
    pool.command += ["--set", "timezone=UTC"]
    pool.restart()
    assert "limits.timeout_ms" in replay_one(pool, chat)[1]["findings"][0]["reason"]


def stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def test_selection_by_name_tenant_and_date(pool):
    tenant = unique("tenant")
    ours, other = pool.conversation(tenant=tenant), pool.conversation()
    ours.shell(":"), other.shell(":")
    assert set(replay(pool, "--all", "--tenant", tenant)[1]) == {ours.name}
    both = ("--conversation", ours.name, "--conversation", other.name, ours.name)
    assert set(replay(pool, *both)[1]) == {ours.name, other.name}
    assert set(replay(pool, *both, "--tenant", tenant)[1]) == {ours.name}
    now = time.time()
    for option, date, runs in [
        ("--since", stamp(now - 600), 1),
        ("--since", stamp(now + 600), 0),
        ("--until", stamp(now - 600), 0),
        ("--until", stamp(now)[:10], 1),
    ]:
        code, line = replay_one(pool, ours, option, date)
        assert (code, line["runs"]) == (0 if runs else 2, runs)
    code, lines = replay(pool, "--conversation", ours.name, "absent")
    assert (code, lines[ours.name]["runs"]) == (2, 1)
    assert "stored" in lines["absent"]["trouble"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "either --conversation or --all"),
        (("--all", "--since", "2031-02-30"), "--since must be a date"),
        (("--all", "--parallel", "0"), "--parallel must be"),
        (("--conversation", "../x"), "cannot be a conversation"),
        (("--all", "--tenant", "nobody"), "no stored conversation matches"),
    ],
)
def test_a_mistake_is_named(pool, words, cause):
    done = call(pool, *words)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_only_a_terminal_gets_a_progress_bar(pool, chat):
    chat.shell(":")
    ours, theirs = pty.openpty()
    process = subprocess.Popen(command(pool, "--conversation", chat.name), stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(4096):
            shown += piece
    assert process.wait() == 0
    assert b"#] 1/1" in shown
    assert "1/1" not in call(pool, "--conversation", chat.name).stderr


@contextlib.contextmanager
def published_events(pool):
    """Yield a list that ends up with (stream, job id, type) in the order that Redis saw them."""
    events, seen = [], []
    pattern = rb'"XADD" "sandpool:reply:([^"]+)" .*?"id" "([^"]+)" .*?\\xa4type\\xa.([a-z]+)'
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(str(pool.dir / "redis.sock"))
        monitor.sendall(b"MONITOR\r\n")
        with monitor.makefile("rb") as lines:
            assert lines.readline() == b"+OK\r\n"
            reader = threading.Thread(target=lambda: seen.extend(filter(has_xadd, lines)))
            reader.start()
            try:
                yield events
            finally:
                monitor.sendall(b"QUIT\r\n")
                reader.join()
    matches = filter(None, (re.search(pattern, line) for line in seen))
    events += [tuple(part.decode() for part in match.groups()) for match in matches]


def has_xadd(line):
    return b'"XADD"' in line


def batch_runs_ahead(events, job_id):
    """Count the batch runs that ended between a job's acceptance and its start."""
    runs = {job for stream, job, kind in events if kind == "started" and stream != "live"}
    accepted, started = (events.index(("live", job_id, kind)) for kind in ("accepted", "started"))
    return sum(kind == "result" and job in runs for _, job, kind in events[accepted:started])


def state_of(pool, chats):
    """Every stored byte, every last use and every live reply stream."""
    folders = [pool.store / "conversations" / chat.name for chat in chats]
    stored = {
        path: hashlib.sha256(path.read_bytes()).digest()
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file()
    }
    listing = pool.conversation(**chats[0].defaults).call("conversations", limit=1000)
    streams = [pool.client.redis.xrange(pool.client.reply_key(chat.name)) for chat in chats]
    assert len(stored) > len(chats) == len(listing["conversations"])
    return stored, listing["conversations"], streams


def plant(pool, tenant, size):
    """Return the conversations, and what differs in those that will."""
    plain = "sort -r in >out; cat out"
    stamped = "touch -d @$RANDOM in; tar cf out.tar in"
    programs = {
        3: (RANDOM, {"stdout"}),
        5: (f"{RANDOM} >out", {"out"}),
        7: (f"{RANDOM} | gzip >out.gz", {"out.gz"}),
        9: (stamped, None),
    }
    chats = [pool.conversation(tenant=tenant) for _ in range(size)]
    tickets, planted = [], {}
    for number, chat in enumerate(chats):
        code, differs = programs.get(number % 20, (plain, None))
        chat.send("write", path="in", text=f"{number}\nline\n")
        tickets += [chat.start(code, "shell"), chat.start("wc -l in", "shell")]
        planted |= {chat.name: [differs]} if differs else {}
    assert {ticket.result(300)["status"] for ticket in tickets} == {"ok"}
    return chats, planted


def held_process(pool):
    return find_process(pool, "held-")


def replay_letting_go(pool, *words):
    """Like replay(), for conversations of which one has a HeldRun in its history."""
    with ThreadPoolExecutor() as threads:
        future = threads.submit(replay, pool, *words)
        os.kill(wait_until(lambda: held_process(pool), "the held run", 400), signal.SIGPIPE)
        return future.result()


@pytest.mark.parametrize(
    "size", [40, pytest.param(1000, marks=[pytest.mark.full_size, pytest.mark.timeout(600)])]
)
def test_a_killed_replay_resumes_finds_what_was_planted_and_disturbs_nothing(small, folder, size):
    tenant, report = unique("tenant"), folder / "report"
    chats, planted = plant(small, tenant, size)
    # The replay of this run blocks the only worker, so the command cannot end before it is killed.
    gate = sorted(chats, key=lambda chat: chat.name)[size * 3 // 4]
    with HeldRun(small, gate) as run:
        run.release()
    before = state_of(small, chats)
    words = ("--all", "--tenant", tenant, "--report", report, "--parallel", 8)
    live, interactive = small.conversation(reply_to="live"), []

    def keep_a_job_under_way():
        if not interactive or "result" in interactive[-1].poll():
            interactive.append(live.start(":", "shell"))

    def is_at_gate():
        keep_a_job_under_way()
        return held_process(small)

    with published_events(small) as events:
        first = subprocess.Popen(command(small, *words), stdout=subprocess.DEVNULL)
        try:
            blocked = wait_until(is_at_gate, "the replay to reach the held run", 400)
            keep_a_job_under_way()
            interactive[-1].wait_for("accepted")
            wait_until(lambda: report.read_text().count("\n") > size // 2, "half of the report")
        finally:
            first.kill()
            first.wait()
        os.kill(blocked, signal.SIGPIPE)
        assert {ticket.result()["status"] for ticket in interactive} == {"ok"}
    assert max(batch_runs_ahead(events, ticket.id) for ticket in interactive) == 1
    kept = report.read_text()
    assert kept.count("\n") <= size
    report.write_text(kept + '{"conversation":"to')

    code, lines = replay_letting_go(small, *words)
    assert (code, set(lines)) == (1, {chat.name for chat in chats})
    assert {name: differing(line) for name, line in lines.items() if line["findings"]} == planted
    for name, line in lines.items():
        assert counts(line) == (3 if name == gate.name else 2, name in planted, 0)
    assert report.read_text().startswith(kept)
    written = [json.loads(line) for line in report.read_text().splitlines()[1:]]
    assert sorted(line["conversation"] for line in written) == sorted(lines)
    assert state_of(small, chats) == before


def test_a_run_is_repeated_with_its_variables_its_folder_and_its_copies(pool, chat):
    source = pool.conversation()
    source.upload({"a": "text"})
    chat.call("copy", files=[{"conversation": source.name, "source": "a"}])
    chat.call("mkdir", path="in/empty")
    chat.call("move", source="a", destination="in/b")
    said = chat.output("ls; cat b; echo $NOTE | tee out", "shell", env={"NOTE": "n"}, cwd="in")
    assert said == "b\nempty\ntextn\n"
    source.call("end")
    chat.call("delete", path="in")
    code, line = replay_one(pool, chat)
    assert (code, counts(line)) == (0, (1, 0, 0))
