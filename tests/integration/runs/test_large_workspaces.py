"""A worker keeps the layer that shows a large workspace to its runs. It must always be right."""

import glob
from pathlib import Path

import pytest

from support import MB, changes, host
from support.held import HeldRun
from support.processes import wait_until

# More files than a worker copies into a cell.
MANY = {f"many/{number:02}": str(number) for number in range(50)}
SURVEY = r"find . -path ./many -prune -o -type f -printf '%P %m ' -exec cat {} \; -printf '\n'"


@pytest.fixture(scope="module")
def pool(make_module_pool):
    """With one worker, each run meets the layer of the one before."""
    return make_module_pool({"limits.workspace_mb": 8, "limits.workspace_files": 260})


@pytest.fixture
def chat(pool):
    chat = pool.conversation()
    chat.upload(MANY)
    return chat


def seen(chat, **fields):
    result = chat.shell(SURVEY, **fields)
    assert (result["status"], result["stderr"], result["files"]) == ("ok", "", [])
    return sorted(result["stdout"].splitlines())


def test_a_run_sees_each_change_and_each_restore(pool, chat):
    other = pool.conversation()
    other.upload(MANY | {"a": "theirs"})
    chat.upload({"a": "1", "b/c": "2", "twin": "2"})
    first = ["a 644 1", "b/c 644 2", "twin 644 2"]
    assert (seen(chat), seen(other)) == (first, ["a 644 theirs"])
    chat.upload({"a": "3"})
    assert seen(chat) == ["a 644 3", *first[1:]]
    chat.output("rm -r a b; mkdir a; printf 4 >a/d; printf 5 >b; chmod +x twin", "shell")
    last = ["a/d 644 4", "b 644 5", "twin 755 2"]
    assert (seen(chat), seen(chat, revision=2, commit=False), seen(chat)) == (last, first, last)
    chat.call("restore", revision=2)
    assert seen(chat) == first
    chat.call("end")
    chat.upload(MANY | {"a": "6"})
    assert seen(chat) == ["a 644 6"]


@pytest.mark.parametrize(
    ("script", "after"),
    [
        ("mv d t; mv e d; mv t e", ["d/x 644 3", "e/s/y 644 2", "e/x 644 1"]),
        ("mv d t; mv t d", ["d/s/y 644 2", "d/x 644 1", "e/x 644 3"]),
        ("rm -r d; mkdir -p d/s", ["e/x 644 3"]),
        ("rm -r d; mv e d", ["d/x 644 3"]),
        ("mv d/x t; mv e/x d/x; mv t e/x", ["d/s/y 644 2", "d/x 644 3", "e/x 644 1"]),
        ("ln -f d/x e/x; chmod +x d/s/y", ["d/s/y 755 2", "d/x 644 1", "e/x 644 1"]),
        ("mv d/s e; printf 4 >e/s/z", ["d/x 644 1", "e/s/y 644 2", "e/s/z 644 4", "e/x 644 3"]),
    ],
)
def test_files_of_one_size_and_time_are_told_apart_after_a_move(chat, script, after):
    chat.upload({"d/x": "1", "d/s/y": "2", "e/x": "3"})
    chat.output(f"set -e; {script}", "shell")
    assert seen(chat) == after


def test_a_run_neither_links_nor_changes_nor_lists_a_blob(pool, chat):
    def blobs():
        found = Path(pool.store, "conversations", chat.name).glob("*/data/*")
        return {path: (path.stat().st_nlink, path.stat().st_ctime_ns) for path in found}

    chat.output("mkdir equal; for n in $(seq 200); do printf 7 >equal/$n; done", "shell")
    before = blobs()
    assert len(before) == len(MANY) + 2
    script = "chmod 700 equal/1; touch equal/2; printf 8 >>equal/3; cat equal/[1-4]; ls . /mnt/data"
    result = chat.shell(script)
    assert result["stdout"].split() == ["77787.:", "equal", "many", "/mnt/data:", "equal", "many"]
    assert changes(result) == {"equal/3": "modified"}
    assert before.items() <= blobs().items()


def test_a_flood_does_not_hide_what_a_run_did_to_stored_files(chat):
    flood = "seq 1600 | xargs touch"
    result = chat.shell(f"cd many; {flood}; rm 01; printf x >02; seq -f x%g 1600 | xargs touch")
    assert {"path": "many", "reason": "quota_exceeded"} in result["omitted"]
    assert "many/01" not in chat.list()
    assert (chat.download("many/02"), chat.download("many/03")) == (b"x", b"3")


def stored_with(pool, chat, text):
    files = Path(pool.store, "conversations", chat.name).rglob("*")
    return [path for path in files if path.is_file() and text in path.read_bytes()]


def test_an_uncommitted_run_keeps_its_revision_while_that_is_pruned(pool, chat):
    chat.upload({"data": b"the first\n".ljust(5 * MB)})
    with HeldRun(pool, chat, after="head -1 data", commit=False) as held:
        for text in (b"the second", b"the third"):
            chat.upload({"data": text.ljust(5 * MB)})
        assert chat.call("download", path="data", revision=2)["error"]["code"] == "not_found"
        assert stored_with(pool, chat, b"the second") == []
        result = held.release()
    assert (result["stdout"], result["warnings"]) == ("the first\n", [])
    assert chat.output("head -c 9 data", "shell") == "the third"
    assert stored_with(pool, chat, b"the first") == []


@pytest.mark.parametrize(
    "erasure",
    [{"op": "delete", "path": "data", "purge": True}, {"op": "end"}],
    ids=["purge", "end"],
)
def test_an_erasure_takes_what_an_uncommitted_run_holds(pool, chat, erasure):
    chat.upload({"data": b"a secret".ljust(5 * MB)})
    with HeldRun(pool, chat, after="head -c 8 data", commit=False) as held:
        chat.upload({"data": bytes(5 * MB)})
        assert stored_with(pool, chat, b"a secret")
        assert pool.client.result(chat.job(erasure["op"]) | erasure)["status"] == "ok"
        files = [path for path in Path(pool.store).rglob("*") if path.is_file()]
        assert not any(b"a secret" in path.read_bytes() for path in files)
        result = held.release()
    assert (result["stdout"], result["files"]) == ("", [])
    assert "were erased during this run" in result["warnings"][0]


def test_a_purge_removes_a_blob_that_nfs_has_only_renamed(pool, chat):
    (data,) = Path(pool.store, "conversations", chat.name).glob("*/data")
    (data / ".nfs0000000000000001").write_text("a secret")
    assert chat.call("delete", path="many/01", purge=True)["status"] == "ok"
    assert stored_with(pool, chat, b"a secret") == []


def kept_layers(pool):
    places = [f"/proc/{pid}/root/run/sandpool/layers" for pid in host.descendants(pool.pid)]
    return [name for place in places for name in glob.glob(f"{place}/*")]


def test_a_worker_keeps_only_so_many_layers(pool):
    for number in range(20):
        chat = pool.conversation()
        chat.upload({"large": str(number).ljust(MB)})
        assert int(chat.output("head -c 2 large", "shell")) == number
    wait_until(lambda: len(kept_layers(pool)) <= 16, "the oldest layers to go")
    assert kept_layers(pool)


@pytest.mark.full_size
def test_a_worker_forgets_the_names_of_an_idle_workspace(pool, chat):
    chat.output("true", "shell")
    assert kept_layers(pool)
    wait_until(lambda: not kept_layers(pool), "the layers to go", 120)


@pytest.mark.full_size
def test_more_equal_files_than_a_blob_could_have_links(make_pool):
    chat = make_pool(
        {"limits.workspace_files": 70_000, "limits.timeout_ms": 120_000}
    ).conversation()
    chat.upload({"0": "7"})
    chat.output("for n in range(1, 66_000): open(str(n), 'w').write('7')")
    assert chat.output("ls | xargs cat | wc -c", "shell") == "66000\n"
