"""`copy` links files from any revision of the tenant's conversations."""

import hashlib
import os

import pytest
from fixtures.stored import NOT_FOUND, contents, history, holders, life, ok, write

from support import changes, host, outcome, unique
from support.steps import Tracer


@pytest.fixture
def source(pool):
    chat = pool.conversation()
    chat.upload({"a.txt": "first", "docs/b.csv": "b", "docs/deep/c": "c"})
    write(chat, "a.txt", "second")
    return chat


def item(origin, path, destination=None, **members):
    return {"conversation": origin.name, "source": path, "destination": destination} | members


def copy(chat, *items, **fields):
    return chat.call("copy", files=items, **fields)


def blobs(pool, chat):
    return [path for path in (life(pool, chat) / "data").iterdir() if path.suffix != ".manifest"]


def test_one_job_takes_files_from_several_conversations_and_revisions(pool, chat, source):
    other = pool.conversation()
    write(other, "x", "other")
    write(chat, "own", "own")
    result = copy(
        chat,
        item(source, "a.txt"),
        item(other, "/mnt/data/x", "in/x.json"),
        item(source, "a.txt", "old.txt", revision=1),
        {"source": "own", "destination": "own too"},
    )
    expected = {"a.txt": b"second", "in/x.json": b"other", "old.txt": b"first", "own too": b"own"}
    assert (changes(result), result["revision"]) == (dict.fromkeys(expected, "created"), 2)
    assert contents(chat) == expected | {"own": b"own"}
    assert chat.list()["in/x.json"]["mime"] == "application/json"
    assert history(chat)[-1]["job"]["files"][2] == item(source, "a.txt", "old.txt", revision=1)


def test_no_bytes_move(pool, chat, source):
    copy(chat, item(source, "a.txt"))
    [blob] = blobs(pool, chat)
    assert any(blob.samefile(each) for each in blobs(pool, source))


def test_a_folder_is_added_to_with_its_empty_folders_and_modes(chat, source):
    source.output("mkdir docs/empty; chmod +x docs/deep/c", "shell")
    chat.upload({"new/b.csv": "old", "new/mine": "mine"})
    result = copy(chat, item(source, "docs", "new"))
    assert changes(result) == {"new/b.csv": "modified", "new/deep/c": "created"}
    assert chat.output("cd new; ls -F . deep", "shell").split() == [
        *(".:", "b.csv", "deep/", "empty/", "mine", "deep:", "c*")
    ]


def test_sources_are_read_as_they_were_before_the_job(chat):
    chat.upload({"a": "1", "b": "2"})
    copy(chat, {"source": "a", "destination": "b"}, {"source": "b", "destination": "a"})
    assert contents(chat) == {"a": b"2", "b": b"1"}


def test_a_run_that_changes_a_large_copy_leaves_the_source_alone(chat, source):
    source.upload({"large": bytes(600_000)})
    copy(chat, item(source, "large"), item(source, "large", "twin"))
    assert chat.output("printf x >>large; stat -c %s large twin", "shell") == "600001\n600000\n"
    assert source.download("large") == bytes(600_000)


def test_a_resend_copies_nothing_more(chat, source):
    first = copy(chat, item(source, "a.txt"), id="once")
    ok(source, "end")
    assert copy(chat, item(source, "a.txt"), id="once") == first | {"duplicate": True}
    assert outcome(copy(chat, item(source, "docs"), id="once"))[1] == "id_conflict"


@pytest.mark.parametrize(
    ("members", "code", "mentions"),
    [
        ({"source": "a.tx"}, "not_found", '"a.txt"'),
        ({"revision": 9}, "not_found", "the latest is 2"),
        ({"sha256": "0" * 64}, "not_found", "files[1]"),
        ({"sha256": "abc"}, "invalid_job", "sha256"),
        ({"destination": "docs"}, "invalid_path", "is a folder"),
        ({"destination": "docs/b.csv"}, "invalid_path", "two files"),
        ({"destination": "docs/b.csv/x"}, "invalid_path", "is a file"),
        ({"source": "docs", "destination": "d/" * 31}, "invalid_path", "deep"),
        ({"conversation": "../x"}, "invalid_job", "files[1].conversation"),
    ],
)
def test_a_refused_copy_leaves_nothing(pool, chat, source, members, code, mentions):
    result = copy(chat, item(source, "docs"), item(source, "a.txt") | members)
    assert outcome(result) == ("rejected", code)
    assert mentions in result["error"]["message"]
    assert chat.list() == {}
    assert not list(pool.store.glob(f"conversations/{chat.name}/*/data/*"))


@pytest.mark.parametrize(("count", "code"), [(0, "invalid_job"), (1001, "too_large")])
def test_the_list_is_bounded(chat, count, code):
    assert outcome(copy(chat, *[{"source": "a"}] * count)) == ("rejected", code)


def test_missing_sources_can_be_passed_over(pool, chat, source):
    first = hashlib.sha256(b"first").hexdigest()
    result = copy(
        chat,
        item(source, "a.txt", "changed", sha256=first),
        item(pool.conversation(), "nowhere"),
        item(source, "a.txt", "future", revision=9),
        item(source, "a.txt", sha256=first, revision=1),
        skip_missing=True,
    )
    assert result["missing"] == ["changed", "nowhere", "future"]
    assert contents(chat) == {"a.txt": b"first"}


@pytest.mark.parametrize("members", [{}, {"source": "a.tx"}, {"revision": 1}, {"revision": 9}])
def test_another_tenants_conversation_is_answered_as_an_absent_one(pool, source, members):
    stranger = pool.client.conversation(tenant=unique("tenant"))
    used = life(pool, source).stat().st_mtime_ns
    while_stored = copy(stranger, item(source, "a.txt") | members, id="same")
    assert life(pool, source).stat().st_mtime_ns == used
    ok(source, "end")
    assert outcome(while_stored) == NOT_FOUND
    assert copy(stranger, item(source, "a.txt") | members, id="same") == while_stored


@pytest.mark.parametrize(("priority", "is_use"), [("interactive", True), ("batch", False)])
def test_copying_is_a_use_of_the_source(pool, chat, source, priority, is_use):
    earlier = life(pool, source).stat().st_mtime - 1000
    os.utime(life(pool, source), (earlier, earlier))
    copy(chat, item(source, "a.txt"), priority=priority)
    assert (life(pool, source).stat().st_mtime > earlier + 1) == is_use


def is_clerk(pid):
    return host.command_line(pid).endswith("--role clerk")


ERASURES = {"end": {}, "delete": {"path": "secret", "purge": True}}


@pytest.mark.parametrize("op", ERASURES)
@pytest.mark.parametrize("source_first", [True, False])
def test_each_side_outlives_the_others_erasure_which_says_so(pool, chat, op, source_first):
    marker, source = unique("marker"), pool.conversation()
    write(source, "secret", marker)
    copy(chat, item(source, "secret"))
    first, second = (source, chat) if source_first else (chat, source)
    [warning] = ok(first, op, **ERASURES[op])["warnings"]
    assert "1 file" in warning and "another conversation" in warning
    assert second.download("secret") == marker.encode()
    assert ok(second, op, **ERASURES[op])["warnings"] == []
    assert holders(pool.store, marker) == []


def test_a_purge_is_silent_about_other_files_copies_and_about_its_own_history(chat, source):
    copy(chat, item(source, "docs"))
    ok(source, "restore", revision=1)
    assert ok(source, "delete", path="a.txt", purge=True)["warnings"] == []


@pytest.mark.parametrize("op", ERASURES)
def test_a_source_that_is_erased_midway_is_copied_wholly_or_not_at_all(pool, chat, op):
    marker, source = unique("marker"), pool.conversation()
    source.upload({"secret/a": f"{marker} a", "secret/b": f"{marker} b"})

    def at_second_link(steps):
        return sum(step.startswith("linkat") for step in steps) == 2

    clerks = [pid for pid in host.descendants(pool.pid) if is_clerk(pid)]
    with Tracer(clerks, pool.store, chat.name) as tracer:
        ticket = chat.send("copy", files=[item(source, "secret")])
        assert tracer.halt_before(at_second_link, ticket)
        ok(source, op, **ERASURES[op])
    assert outcome(ticket.result()) == NOT_FOUND
    assert holders(pool.store, marker) == []


def test_a_file_with_all_the_links_that_it_can_have_is_still_copied(pool, chat, folder):
    source = pool.conversation()
    write(source, "popular", "text")
    [blob] = blobs(pool, source)
    for number in range(min(os.pathconf(blob, "PC_LINK_MAX"), 65000) - 1):
        os.link(blob, folder / str(number))
    write(source, "popular", "other")
    copy(chat, item(source, "popular", revision=1))
    ok(source, "restore", revision=1)
    assert contents(chat) == contents(source) == {"popular": b"text"}


def test_a_long_list_of_copies_is_not_kept_in_the_journal(pool, chat, source):
    source.upload({f"many/{n}": str(n) for n in range(150)})
    first = copy(chat, item(source, "many"), id="once")
    assert len(first["files"]) == 150
    assert (life(pool, chat) / "journal/1").read_bytes().count(b"many/") == 100
    assert copy(chat, item(source, "many"), id="once")["files"] == first["files"]
