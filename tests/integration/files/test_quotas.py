"""Limits that an operator sets, on a pool where each is small enough to reach cheaply."""

import gzip
import random

import pytest

from support import MB, changes, outcome

LIMITS = {
    "memory_mb": 150,
    "processes": 16,
    "output_chars": 300,
    "output_files": 3,
    "file_mb": 1,
    "job_mb": 8,
    "visible_files": 5,
    "visible_mb": 2,
    "workspace_mb": 5,
    "workspace_files": 20,
}


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool({f"limits.{name}": value for name, value in LIMITS.items()})


def megabytes(count):
    """Return `count` files just under the size limit, each with different bytes."""
    return {f"part{n}": random.Random(n).randbytes(MB - 50_000) for n in range(count)}


def reasons(result):
    return {entry["path"]: entry["reason"] for entry in result["omitted"]}


def test_a_job_cannot_raise_the_time_limit(make_pool):
    chat = make_pool({"limits.timeout_ms": 123}).conversation()
    result = chat.shell("sleep 600", limits={"timeout_ms": 20_000})
    assert result["status"] == "timeout"
    assert "123" in result["error"]["message"]


def test_a_job_cannot_raise_the_memory_limit(chat):
    result = chat.run("block = b'x' * (300 << 20)", limits={"memory_mb": 512})
    assert result["status"] == "out_of_memory"
    assert "150" in result["error"]["message"]


def test_the_process_limit_holds_for_the_shell(chat):
    code = """exec python3 -c '
import subprocess
for count in range(1, 100):
    subprocess.Popen(["sleep", "60"])
    print(count)'"""
    result = chat.shell(code)
    assert "BlockingIOError" in result["stderr"]
    assert 12 <= int(result["stdout"].split()[-1]) < 16


def test_the_output_limit(chat):
    assert chat.run("print('x' * 299)")["stdout_truncated"] is False
    assert chat.run("print('x' * 300)")["stdout_truncated"] is True


def test_further_files_are_kept_but_not_announced(chat):
    result = chat.shell("for f in c a e b d; do echo $f >$f; touch -d @$((++second)) $f; done")
    assert list(changes(result)) == ["d", "b", "e"]
    assert reasons(result) == {"a": "too_many", "c": "too_many"}
    assert (set(chat.list()), chat.download("c")) == (set("abcde"), b"c\n")


def test_deletions_and_the_program_are_announced_beyond_the_limit(chat):
    chat.upload(dict.fromkeys("wxyz", "old"))
    result = chat.shell("rm w x y z; touch a b c", path="swap.sh")
    created = dict.fromkeys(["swap.sh", *"abc"], "created")
    assert changes(result) == created | dict.fromkeys("wxyz", "deleted")
    assert result["omitted"] == []


def test_an_upload_with_a_file_over_the_limit_stores_nothing(chat):
    result = chat.try_upload({"small": "x", "large": bytes(MB + 1)})
    assert outcome(result) == ("rejected", "too_large")
    assert "large" in result["error"]["message"]
    assert chat.list() == {}


def test_an_output_over_the_limit_leaves_the_earlier_version(chat):
    chat.upload({"grows": "earlier"})
    result = chat.shell(f"head -c {MB} /dev/zero >fits; head -c {MB + 1} /dev/zero >grows")
    assert (result["status"], changes(result)) == ("ok", {"fits": "created"})
    assert reasons(result) == {"grows": "too_large"}
    assert chat.download("grows") == b"earlier"
    assert result["warnings"] == []


def test_a_source_that_is_deleted_for_an_output_over_the_limit_is_warned_of(chat):
    packed = gzip.compress(bytes(MB + 1))
    revision = chat.upload({"table.csv.gz": packed})["revision"]
    result = chat.shell("gunzip table.csv.gz")
    assert changes(result) == {"table.csv.gz": "deleted"}
    assert reasons(result) == {"table.csv": "too_large"}
    [warning] = result["warnings"]
    assert "deleted 1 of the stored files" in warning and f"revision {revision} " in warning
    chat.call("restore", revision=revision)
    assert chat.download("table.csv.gz") == packed


def test_a_job_over_the_limit_is_rejected(chat):
    assert outcome(chat.shell("wc -c", stdin=bytes(8 * MB))) == ("rejected", "too_large")
    assert chat.output("wc -c", "shell", stdin=bytes(7 * MB)) == f"{7 * MB}\n"


@pytest.mark.parametrize(
    "files", [megabytes(6), {f"f{n}": "x" for n in range(20)}], ids=["bytes", "count"]
)
def test_an_upload_over_the_quota_stores_nothing(chat, files):
    chat.upload({"precious": "stored"})
    assert outcome(chat.try_upload(files)) == ("rejected", "quota_exceeded")
    assert set(chat.list()) == {"precious"}


def test_a_run_keeps_only_as_many_files_as_fit(chat):
    chat.upload({"precious": "stored"})
    result = chat.shell("touch f{1..30}")
    stored = set(chat.list())
    lost = {path for path, reason in reasons(result).items() if reason == "quota_exceeded"}
    assert (len(stored), len(lost)) == (20, 11)
    assert stored | lost == {"precious"} | {f"f{n}" for n in range(1, 31)}
    assert chat.download("precious") == b"stored"


def test_sparse_files_count_at_their_apparent_size(chat):
    chat.upload({"precious": "stored"})
    result = chat.shell("for n in {1..15}; do echo $n >f$n; truncate -s 1000000 f$n; done")
    assert "quota_exceeded" in reasons(result).values()
    assert sum(entry["size"] for entry in chat.list().values()) <= 5 * MB
    assert chat.download("precious") == b"stored"


def test_a_run_sees_the_newest_files_and_the_rest_stay(chat):
    for name in "abcdefg":
        chat.upload({name: name})
    result = chat.shell("echo *; rm *")
    assert (result["stdout"], sorted(result["hidden"])) == ("c d e f g\n", ["a", "b"])
    assert set(chat.list()) == {"a", "b"}


def test_a_run_sees_only_as_many_bytes_as_it_may(chat):
    for name, data in megabytes(3).items():
        chat.upload({name: data})
    result = chat.shell("echo *")
    assert (result["stdout"], result["hidden"]) == ("part1 part2\n", ["part0"])


def test_copies_count_in_full(pool, chat):
    source = pool.conversation()
    source.upload(megabytes(1) | {"small": "1"})

    def copy(path, count):
        item = {"conversation": source.name, "source": path}
        return chat.call("copy", files=[item | {"destination": str(n)} for n in range(count)])

    for result, limit in [
        (copy("part0", 6), "workspace_mb"),
        (copy("small", 21), "workspace_files"),
    ]:
        assert outcome(result) == ("rejected", "quota_exceeded")
        assert limit in result["error"]["message"]
    assert len(copy("part0", 5)["files"]) == 5
    assert outcome(chat.call("move", source="0", destination="in/a/full/one")) == ("ok", None)


@pytest.mark.parametrize("op", ["mkdir", "move"])
def test_the_folders_that_lead_to_a_path_count(chat, op):
    chat.upload({"a": "1"})
    fields = {"path": "d/" * 21} if op == "mkdir" else {"source": "a", "destination": "d/" * 22}
    assert outcome(chat.call(op, **fields)) == ("rejected", "quota_exceeded")


def test_a_run_starts_in_a_folder_whose_files_are_all_hidden(chat):
    chat.upload({"old/file": "1"})
    chat.upload(dict.fromkeys("abcde", "new"))
    result = chat.shell("pwd; ls", cwd="old")
    assert (result["stdout"], result["hidden"]) == ("/sandbox/old\n", ["old/file"])
