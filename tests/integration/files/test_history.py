"""write, delete, history, restore, earlier revisions, trial runs, visibility and pruning."""

import random
import time

import pytest
from fixtures.purging import after_purge
from fixtures.stored import (
    NOT_FOUND,
    contents,
    contents_at,
    history,
    holders,
    ok,
    stored_bytes,
    write,
)

from support import MB, changes, outcome, unique
from support.held import HeldRun

QUOTA_MB = 2


@pytest.fixture(scope="module")
def small_pool(make_module_pool):
    limits = {"workspace_mb": QUOTA_MB, "visible_files": 3, "visible_mb": 1}
    return make_module_pool({f"limits.{name}": value for name, value in limits.items()})


@pytest.fixture
def small(small_pool):
    return small_pool.conversation()


def noise(seed, size=300_000):
    return random.Random(seed).randbytes(size)


def test_write_creates_replaces_and_notices_the_same_bytes(chat):
    results = [write(chat, "/sandbox/notes/東京.txt", text) for text in ("a\r\n€", "", "")]
    expected = [{"notes/東京.txt": "created"}, {"notes/東京.txt": "modified"}, {}]
    assert [changes(result) for result in results] == expected
    assert [result["revision"] for result in results] == [1, 2, 2]
    assert chat.download("notes/東京.txt", revision=1) == "a\r\n€".encode()


def test_write_keeps_the_executable_bit(chat):
    chat.shell("touch tool; chmod +x tool")
    write(chat, "tool", "#!/bin/sh\necho new")
    assert chat.output("./tool", "shell") == "new\n"


@pytest.mark.parametrize(
    ("path", "size", "code"),
    [
        ("big", MB + 1, "too_large"),
        ("dir", 1, "invalid_path"),
        ("dir/a/b", 1, "invalid_path"),
        ("../a", 1, "invalid_path"),
    ],
)
def test_a_refused_write_changes_nothing(chat, path, size, code):
    write(chat, "dir/a", "x" * MB)
    assert outcome(chat.call("write", path=path, text="x" * size)) == ("rejected", code)
    assert (set(chat.list()), len(history(chat))) == ({"dir/a"}, 1)


def test_delete_takes_a_file_or_a_whole_folder(chat):
    chat.upload(dict.fromkeys(["a", "dir/b", "dir/sub/c", "dir2/d", "dir.txt"], "x"))
    assert ok(chat, "delete", path="a")["files"] == [{"path": "a", "change": "deleted"}]
    assert set(changes(ok(chat, "delete", path="dir"))) == {"dir/b", "dir/sub/c"}
    assert chat.output("ls", "shell").split() == ["dir.txt", "dir2"]
    assert outcome(chat.call("delete", path="a")) == NOT_FOUND
    assert chat.download("dir/sub/c", revision=1) == b"x"


def test_history_lists_changes_and_runs_but_no_reads_or_rejections(chat):
    start_ms = time.time() * 1000
    chat.upload({"a.txt": "one"}, id="up", explain="Attaching")
    written = write(chat, "b.txt", "two", id="wr")
    chat.list()
    chat.call("delete", path="absent")
    chat.shell("exit 3", id="run")
    entries = history(chat)
    assert [(e["id"], e["op"], e["status"], e["revision"]) for e in entries] == [
        ("up", "upload", "ok", 1),
        ("wr", "write", "ok", 2),
        ("run", "run", "error", 2),
    ]
    upload, writing, _ = entries
    assert (upload["explain"], upload["job"]) == ("Attaching", {"files": [{"path": "a.txt"}]})
    assert (writing["job"], writing["left_out"]) == ({"path": "b.txt"}, ["text"])
    assert writing["result"] == {
        k: v for k, v in written.items() if k not in ("v", "type", "id", "tenant")
    }
    assert all(start_ms - 1 <= entry["time"] <= time.time() * 1000 for entry in entries)


def test_an_entry_holds_all_that_a_replay_needs(chat):
    chat.upload({"in.txt": "first\n"})
    first = chat.shell("cat in.txt - >out; echo $1; cat out", args=["x"], stdin="typed\n")
    write(chat, "in.txt", "later\n")
    entry = history(chat)[1]
    replay = entry["replay"]
    assert (replay["revision"], replay["language"], replay["visible"]) == (1, "shell", ["in.txt"])
    assert replay["image"] == ok(chat, "capabilities")["image"]
    fields = entry["job"] | {"limits": replay["limits"], "inputs": replay["visible"]}
    again = ok(chat, "run", **fields, revision=replay["revision"], commit=False)
    assert (again["stdout"], again["files"]) == ("x\nfirst\ntyped\n", first["files"])


def test_history_comes_in_pages(chat):
    assert (history(chat), ok(chat, "history")["more"]) == ([], False)
    for n in range(6):
        write(chat, "a", str(n), id=f"w{n}")
    first = ok(chat, "history", limit=3)
    second = ok(chat, "history", limit=3, after=first["history"][-1]["entry"])
    assert (first["more"], second["more"]) == (True, False)
    assert [e["id"] for e in first["history"] + second["history"]] == [f"w{n}" for n in range(6)]
    assert history(chat, after=2**62) == []


def test_a_page_of_large_entries_is_cut_short(chat):
    for _ in range(7):
        chat.shell("true", stdin=bytes(MB))
    page = ok(chat, "history")
    rest = history(chat, after=page["history"][-1]["entry"])
    assert page["more"] and len(page["history"]) <= 5
    assert len(page["history"] + rest) == 7


def test_restore_brings_back_bytes_modes_and_folders_as_a_new_revision(chat):
    chat.shell("mkdir empty; echo 'echo hi' >tool; chmod +x tool; echo 1 >a; echo same >b")
    chat.shell("rm -r empty tool; echo 2 >a; touch tool2")
    result = ok(chat, "restore", revision=1)
    assert result["revision"] == 3
    assert changes(result) == {"tool": "created", "a": "modified", "tool2": "deleted"}
    assert chat.output("./tool; cat a; ls -d */", "shell") == "hi\n1\nempty/\n"
    ok(chat, "restore", revision=2)
    assert contents(chat) == {"a": b"2\n", "b": b"same\n", "tool2": b""}


def test_restoring_what_is_there_the_empty_start_and_the_future(chat):
    for text in "121":
        write(chat, "a", text)
    for revision in (3, 1):
        result = ok(chat, "restore", revision=revision)
        assert (result["revision"], result["files"]) == (3, [])
    assert outcome(chat.call("restore", revision=4)) == NOT_FOUND
    assert outcome(chat.call("download", path="a", revision=4)) == NOT_FOUND
    assert (ok(chat, "restore", revision=0)["revision"], chat.list()) == (4, {})


def test_resent_changes_do_not_undo_later_ones(chat):
    jobs = [
        chat.job("write", path="a", text="1"),
        chat.job("delete", path="a"),
        chat.job("restore", revision=1),
        chat.job("delete", path="a", purge=True),
        chat.job("configure", enabled=False),
    ]
    results = [chat.client.result(job) for job in jobs]
    ok(chat, "configure", enabled=True)
    write(chat, "a", "last")
    for job, result in zip(jobs, results, strict=True):
        assert chat.client.result(job) == result | {"duplicate": True}
    assert chat.output("cat a", "shell") == "last"


def test_a_trial_run_reports_changes_and_keeps_none(pool, chat):
    chat.upload({"a": "1", "b": "2"})
    before = stored_bytes(pool, chat)
    code = "echo $RANDOM$RANDOM | tee a; rm b"
    first, second = (chat.shell(code, path="t.sh", commit=False, id="trial") for _ in range(2))
    assert changes(first) == {"t.sh": "created", "a": "modified", "b": "deleted"}
    assert first["stdout"] != second["stdout"] and not second.get("duplicate")
    assert (first["revision"], contents(chat)) == (1, {"a": b"1", "b": b"2"})
    assert (len(history(chat)), stored_bytes(pool, chat)) == (1, before)


def test_only_a_trial_run_may_name_a_revision(chat):
    write(chat, "show.sh", "echo old")
    write(chat, "show.sh", "echo new")
    assert ok(chat, "run", path="show.sh", revision=1, commit=False)["stdout"] == "old\n"
    assert chat.output("ls", "shell", revision=0, commit=False) == ""
    assert outcome(chat.shell("ls", revision=3, commit=False)) == NOT_FOUND
    assert outcome(chat.shell("ls", revision=1)) == ("rejected", "invalid_job")


def test_a_trial_run_does_not_wait_its_turn(pool, chat):
    write(chat, "a", "stored")
    with HeldRun(pool, chat, before="echo running >a") as held:
        waiting = chat.send("write", path="a", text="waiting")
        trial = chat.start("cat a", "shell", commit=False)
        # With one worker the trial can overtake only once that is free.
        if pool.workers > 1:
            assert trial.result()["stdout"] == "stored"
            assert "result" not in waiting.poll()
        held.release()
    assert (trial.result()["status"], waiting.result()["revision"]) == ("ok", 3)


def test_a_run_sees_its_program_then_inputs_then_new_data_then_code(small):
    for name in ("main.sh", "old", "mid", "new", "helper.py"):
        write(small, name, "echo *")
    result = ok(small, "run", path="main.sh", inputs=["old"])
    assert (result["stdout"], result["hidden"]) == ("main.sh new old\n", ["helper.py", "mid"])
    assert history(small)[-1]["replay"]["visible"] == ["main.sh", "new", "old"]


def test_a_hidden_file_changes_only_if_the_run_writes_its_path(small):
    for name in "abcde":
        write(small, name, name)
    result = small.shell("rm *; printf new >a")
    assert changes(result) == {"a": "modified"} | dict.fromkeys("cde", "deleted")
    assert contents(small) == {"a": b"new", "b": b"b"}


def test_inputs_that_are_missing_or_too_much_are_rejected(small):
    small.upload({f"dir/{n}": "x" for n in range(4)} | {"p": noise(1, MB), "q": "x"})
    assert outcome(small.shell("true", inputs=["absent"])) == NOT_FOUND
    for inputs, limit in ((["dir"], "visible_files"), (["p", "q"], "visible_mb")):
        result = small.shell("true", inputs=inputs)
        assert outcome(result) == ("rejected", "too_large")
        assert limit in result["error"]["message"]


def test_the_oldest_revisions_give_way_to_the_quota(small_pool, small):
    for n in range(1, 21):
        small.upload({"a": noise(n)})
        assert stored_bytes(small_pool, small) <= QUOTA_MB * MB
    assert stored_bytes(small_pool, small) > QUOTA_MB * MB - 310_000
    page = ok(small, "history")
    assert (page["oldest_revision"], len(page["history"])) == (15, 20)
    assert all(small.download("a", revision=n) == noise(n) for n in range(15, 21))
    for op, fields in (("download", {"path": "a"}), ("restore", {})):
        result = small.call(op, revision=14, **fields)
        assert outcome(result) == NOT_FOUND
        assert "pruned" in result["error"]["message"]


def test_the_oldest_revision_can_be_restored_although_that_prunes_it(small):
    for n in range(1, 4):
        small.upload({"a": noise(n, 900_000)})
    ok(small, "restore", revision=2)
    assert ok(small, "history")["oldest_revision"] == 3
    assert small.download("a") == noise(2, 900_000)


@pytest.mark.parametrize("seed", range(2))
def test_kept_revisions_stay_whole_and_the_store_near_the_quota(small_pool, small, seed):
    dice, names, revisions = random.Random(seed), "abc", {0: {}}
    kept = [0]
    for _ in range(50):
        source, target = dice.sample(names, 2)
        action = dice.choice(["upload"] * 5 + ["mv", "cp", "restore", "restore", "purge"])
        if action == "upload":
            result = small.upload({target: dice.randbytes(dice.randrange(150_000, 340_000))})
        elif action == "restore":
            result = ok(small, "restore", revision=dice.choice(kept))
        elif action == "purge":
            result = small.call("delete", path=source, purge=True)
            stays = contents(small)
            trees = after_purge(list(revisions.values()), source, stays)
            revisions = dict(zip(revisions, trees, strict=True))
        else:
            result = small.shell(f"{action} {source} {target}")
        assert outcome(result) in {("ok", None), ("error", "nonzero_exit"), NOT_FOUND}
        revisions[result["revision"]] = contents(small)
        assert stored_bytes(small_pool, small) <= QUOTA_MB * MB * 1.01
        oldest = ok(small, "history", limit=1)["oldest_revision"]
        kept = [number for number in revisions if number == 0 or number >= oldest]
        if action != "upload":
            for number in kept:
                assert contents_at(small, number, names) == revisions[number], (action, number)
    assert oldest > 1


def test_a_purge_gives_its_room_back_to_history(small):
    small.upload({"large": noise(0, 1_500_000)})
    ok(small, "delete", path="large", purge=True)
    for n in range(5):
        small.upload({"a": noise(n)})
    assert ok(small, "history")["oldest_revision"] == 1


def test_a_pruned_program_can_still_be_purged_from_the_journal(small_pool, small):
    marker = unique("marker")
    small.output(f"true {marker}", "shell", path="old.sh")
    ok(small, "delete", path="old.sh")
    for n in range(3):
        small.upload({"a": noise(n, 900_000)})
    assert holders(small_pool.store, marker)
    write(small, "old.sh", "")
    ok(small, "delete", path="old.sh", purge=True)
    assert holders(small_pool.store, marker) == []


def test_a_purge_finds_a_program_that_only_the_journal_still_has(small_pool, small):
    marker = unique("marker")
    small.output(f"rm gone.sh # {marker}", "shell", path="gone.sh")
    assert holders(small_pool.store, marker)
    assert ok(small, "delete", path="gone.sh", purge=True)["files"] == []
    assert holders(small_pool.store, marker) == []
