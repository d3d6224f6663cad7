"""Uploads in parts and downloads in pieces, from a plain Redis client."""

import hashlib
import random
import subprocess
import sys
from unittest.mock import ANY

import pytest

from support import MB, ROOT, changes, outcome, unique
from support.uploads import Upload, staged_folders

OK = ("ok", None)
INCOMPLETE, MISMATCH = ("rejected", "upload_incomplete"), ("rejected", "upload_mismatch")
LIMITS = {"file_mb": 2, "workspace_mb": 3, "workspace_files": 5, "staged_mb": 4, "replies_mb": 5}


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def contents(chat):
    return {path: chat.download(path) for path in chat.list()}


def part(chat, offset, data, upload="u", **fields):
    return chat.call("upload_part", upload=upload, offset=offset, data=data, **fields)


def assert_refused(result, code, words):
    assert outcome(result) == ("rejected", code)
    assert words in result["error"]["message"]


@pytest.fixture(scope="module")
def small_pool(make_module_pool):
    return make_module_pool({f"limits.{name}": value for name, value in LIMITS.items()})


@pytest.fixture
def small(small_pool):
    """A conversation of a new tenant, under small limits."""
    return small_pool.conversation(tenant=unique("tenant"))


def test_the_manuals_example_works_and_leaves_no_piece_in_redis(pool, chat, folder):
    example = (ROOT / "schemas/large-files.md").read_text().split("```python")[1].split("```")[0]
    (folder / "pool").symlink_to(pool.dir)
    (folder / "sales.csv").write_bytes(data := noise(9 * MB + 1))
    before = pool.client.redis.info("memory")["used_memory_dataset"]
    program = example.replace("chat-1", chat.name)
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
    assert (folder / "copy.csv").read_bytes() == data
    assert pool.client.redis.info("memory")["used_memory_dataset"] < before + 4 * MB
    assert chat.output("sha256sum <sales.csv", "shell")[:64] == hashlib.sha256(data).hexdigest()
    assert staged_folders(pool.store, chat) == []


@pytest.mark.parametrize("part_size", [7, 64, 65, 129, 1000])
def test_files_cut_anywhere_are_stored_as_if_they_had_come_whole(pool, chat, part_size):
    sizes = [0, 63, 1, 0, 64, 130, 130, 0]
    files = {f"d/{i}": noise(size) for i, size in enumerate(sizes)} | {"doc": b"%PDF-1.4\n"}
    upload = Upload(files, part_size).stage(chat)
    assert (chat.list(), upload.staged(chat)) == ({}, sum(map(len, files.values())))
    upload.commit["files"].insert(2, {"path": "inline", "data": b"whole"})
    files["inline"] = b"whole"
    (whole := pool.conversation()).upload(files)
    assert changes(upload.finish(chat)) == dict.fromkeys(files, "created")
    assert chat.list() == {path: e | {"modified_ms": ANY} for path, e in whole.list().items()}
    assert (contents(chat), upload.staged(chat)) == (files, 0)


def test_parts_can_be_repeated_and_overlap_but_leave_no_gap(chat):
    assert part(chat, 0, b"abc")["staged"] == part(chat, 0, b"abc")["staged"] == 3
    assert_refused(part(chat, 4, b"e"), "upload_incomplete", "only 3 bytes are staged")
    assert outcome(part(chat, 2**60, b"far", upload="sparse")) == INCOMPLETE
    upload = Upload({"a": b"ab", "b": b"cd", "c": b"ef"}, 9, name="u")
    assert_refused(upload.finish(chat, id="j"), "upload_incomplete", "only 3 are staged")
    assert part(chat, 1, b"bcdef", starts=[2, 4])["staged"] == 6
    assert_refused(upload.finish(chat, id="j"), "upload_mismatch", '"a"')
    assert outcome(chat.call("upload_drop", upload="u")) == OK
    assert part(chat, 0, b"abc", starts=[2])["staged"] == 3
    assert part(chat, 1, b"bcdef", starts=[2, 4])["staged"] == 6
    assert outcome(upload.finish(chat, id="j")) == OK
    assert contents(chat) == {"a": b"ab", "b": b"cd", "c": b"ef"}


@pytest.mark.parametrize(
    "claimed",
    [
        {"a": b"one", "b": b"twO"},
        {"a": b"One", "b": b"two"},
        {"a": b"one"},
        {"a": b"onetwo"},
        {"b": b"two", "a": b"one"},
    ],
)
def test_bytes_that_differ_from_the_jobs_description_change_nothing(pool, chat, claimed):
    upload = Upload({"a": b"one", "b": b"two"}, 4).stage(chat)
    assert outcome(Upload(claimed, 4, upload.name).finish(chat)) == MISMATCH
    assert (chat.list(), list(pool.store.glob(f"conversations/{chat.name}/*/data/*"))) == ({}, [])
    assert changes(upload.finish(chat)) == {"a": "created", "b": "created"}


def test_a_resend_is_a_duplicate_under_any_name_and_frees_what_was_staged_again(pool, chat):
    first = Upload({"a": b"first"}, 2).stage(chat)
    assert "duplicate" not in first.finish(chat, id="once")
    chat.upload({"a": b"later"})
    assert first.finish(chat, id="once")["duplicate"]
    assert Upload({"a": b"first"}, 3).stage(chat).finish(chat, id="once")["duplicate"]
    assert (contents(chat), staged_folders(pool.store, chat)) == ({"a": b"later"}, [])
    other = Upload({"a": b"other"}, 3).stage(chat)
    assert outcome(other.finish(chat, id="once")) == ("rejected", "id_conflict")
    assert changes(Upload({"a": b"later"}, 3).stage(chat).finish(chat)) == {}


def test_notes_beside_a_files_data_still_make_no_difference(chat):
    chat.call("upload", id="j", files=[{"path": "a", "data": b"1"}])
    noted = {"path": "a", "data": b"1", "size": 1, "sha256": "unchecked"}
    assert chat.call("upload", id="j", files=[noted])["duplicate"]


@pytest.mark.parametrize(
    ("op", "fields", "words"),
    [
        ("upload", {"files": [{"path": "a", "size": 1}], "upload": "u"}, "needs size and sha256"),
        ("upload", {"files": [{"path": "a", "size": 1, "sha256": "0" * 64}]}, "no upload is named"),
        ("upload", {"files": [{"path": "a", "size": 1, "sha256": "A" * 64}]}, "64 of 0-9 a-f"),
        ("upload", {"files": [{"path": "a", "size": 0, "sha256": "0" * 64}]}, "an empty file"),
        ("upload_part", {"upload": "../u", "offset": 0, "data": b""}, "upload must be"),
        ("upload_part", {"upload": "u", "offset": 2, "data": b"ab", "starts": [1]}, "starts[0]"),
        ("upload_part", {"upload": "u", "offset": 2, "data": b"ab", "starts": [4]}, "starts[0]"),
        ("upload_part", {"upload": "u", "offset": 0, "data": b"abc", "starts": [2, 1]}, "[1]"),
    ],
)
def test_a_malformed_job_is_told_what_is_wrong(chat, op, fields, words):
    assert_refused(chat.call(op, **fields), "invalid_job", words)


def test_another_tenant_cannot_add_to_use_or_drop_an_upload(chat):
    upload = Upload({"a": b"secret"}, 3).stage(chat, 1)
    other = {"tenant": unique("tenant")}
    assert upload.staged(chat, **other) == 0
    assert outcome(chat.call("upload_part", **upload.parts[1], **other)) == INCOMPLETE
    upload.stage(chat)
    assert outcome(upload.finish(chat, **other)) == INCOMPLETE
    assert outcome(chat.call("upload_drop", upload=upload.name, **other)) == OK
    assert outcome(chat.call("end", **other)) == OK
    assert outcome(upload.finish(chat)) == OK
    assert outcome(part(chat, 0, b"a", **other)) == ("rejected", "forbidden")


@pytest.mark.parametrize(
    ("sizes", "code", "words"),
    [
        ({"a": 2 * MB + 1}, "too_large", "limits.file_mb"),
        ({"a": 2 * MB, "b": 2 * MB}, "quota_exceeded", "limits.workspace_mb"),
        (dict.fromkeys("abcdef", 1), "quota_exceeded", "limits.workspace_files"),
        ({"a": 1, "a/b": 1}, "invalid_path", '"a"'),
    ],
)
def test_what_cannot_be_stored_is_refused_at_once_if_announced_and_else_as_it_comes(
    small_pool, small, sizes, code, words
):
    expect = [{"path": path, "size": size} for path, size in sizes.items()]
    assert_refused(part(small, 0, b"a", expect=expect), code, words)
    assert staged_folders(small_pool.store, small) == []
    upload = Upload({path: bytes(size) for path, size in sizes.items()}, MB)
    last = [small.call("upload_part", **each) for each in upload.parts][-1]
    assert_refused(upload.finish(small) if code == "invalid_path" else last, code, words)


def test_staged_bytes_count_against_the_tenant_under_whatever_names(small_pool, small):
    chats = [small_pool.conversation(**small.defaults) for _ in range(3)]
    for chat in chats:
        assert outcome(part(chat, 0, bytes(MB))) == OK
    assert_refused(part(small, 0, bytes(MB)), "quota_exceeded", "limits.staged_mb")
    announced = part(small, 0, b"", expect=[{"path": "a", "size": 2 * MB}])
    assert_refused(announced, "quota_exceeded", "upload_drop")
    assert outcome(part(small, 0, bytes(MB), tenant=unique("tenant"))) == OK
    chats[0].call("upload_drop", upload="u")
    assert outcome(part(small, 0, bytes(MB))) == OK


def test_tiny_uploads_count_for_the_blocks_that_they_take(small):
    part(small, 0, bytes(2 * MB), upload="a")
    part(small, 0, bytes(2 * MB - 100_000), upload="b")
    codes = [outcome(part(small, 0, b"x", upload=f"tiny{i}"))[1] for i in range(5)]
    assert codes == [None] * 4 + ["quota_exceeded"]


def test_pieces_that_were_read_and_removed_push_out_no_other_event(small_pool, small):
    client = small_pool.client
    small.upload({"a": bytes(MB)})
    small.download("a")
    before = client.redis.xlen(client.reply_key(small.name))
    for _ in range(LIMITS["replies_mb"] + 2):
        small.download("a", reply_to=(stream := unique("piece")))
        client.redis.xtrim(client.reply_key(stream), 0, approximate=False)
    assert client.redis.xlen(client.reply_key(small.name)) == before


def test_each_piece_of_a_download_names_the_whole(chat):
    revision = chat.upload({"a": b"first"})["revision"]
    chat.upload({"a": b"other"})
    piece = chat.call("download", path="a", revision=revision, offset=3, length=9)
    assert (piece["data"], piece["sha256"]) == (b"st", hashlib.sha256(b"first").hexdigest())
