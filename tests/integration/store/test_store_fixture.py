"""Every version opens the stores that earlier ones wrote. fixtures/make_store.py made them."""

import subprocess
import tempfile

import pytest
from fixtures.make_store import ENDED, PROGRAM, PURGED, SALES, TENANT
from fixtures.stored import NOT_FOUND, contents, contents_at, history, holders, ok, write

from support import ROOT, Pool, outcome

FIXTURES = ROOT / "tests/fixtures"
NOTE = "notes/東京.md"
BUILT = {"sales.csv": SALES, "build.sh": PROGRAM.encode(), "bin/tool": b"echo tool\n"}
REVISIONS = {
    1: {"sales.csv": SALES},
    2: {"sales.csv": SALES, NOTE: b"draft\n"},
    3: {"sales.csv": SALES, NOTE: b"final\n"},
    4: BUILT | {NOTE: b"final\n"},
    5: BUILT | {NOTE: b"final\n"},
    6: BUILT,
    7: BUILT | {NOTE: b"final\n"},
}


@pytest.fixture(scope="module", params=["store-v1.tar.gz"])
def pool(request):
    with tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp") as folder:
        pool = Pool(folder)
        pool.dir.mkdir(mode=0o700)
        # --touch makes everything new, so that nothing has outlived its retention.
        unpack = ["tar", "--extract", "--touch", "--file", FIXTURES / request.param]
        subprocess.run(unpack, cwd=pool.dir, check=True)
        with pool:
            yield pool


def test_a_conversation_opens_whole_and_goes_on(pool):
    chat = pool.conversation("report", tenant=TENANT)
    assert outcome(chat.call("list", tenant="other")) == ("rejected", "forbidden")
    assert contents(chat) == REVISIONS[7]
    for number, files in REVISIONS.items():
        assert contents_at(chat, number, [*REVISIONS[7], "secret.txt"]) == files
    entries = history(chat)
    ids = ["upload", "write", "edit", "run", "purge", "delete", "restore", "create", "mount"]
    assert [entry["id"] for entry in entries] == ids
    assert (entries[0]["explain"], entries[3]["replay"]["revision"]) == ("Attaching", 3)
    assert holders(pool.store, PURGED) == []

    resent = chat.shell(PROGRAM, path="build.sh", id="run")
    assert (resent["stdout"], resent["duplicate"]) == ("2\n", True)
    assert (
        chat.output("bin/tool; /skills/house/bin/tool; ls -d e*", "shell") == "tool\ntool\nempty\n"
    )
    assert ok(chat, "restore", revision=2)["revision"] == 8
    assert contents(chat) == REVISIONS[2]
    ok(chat, "delete", path=NOTE, purge=True)
    assert holders(pool.store / "conversations/report", "final") == []


def test_the_skill_belongs_to_its_tenant(pool):
    chat, skill = pool.conversation(tenant=TENANT), {"name": "house", "description": "House style"}
    assert skill in ok(chat, "skill_list")["skills"]
    assert skill not in ok(pool.conversation(), "skill_list")["skills"]


def test_the_disabled_conversation(pool):
    chat = pool.conversation("disabled")
    assert outcome(chat.shell("true")) == ("rejected", "disabled")
    assert contents(chat) == {"a.txt": b"stays"}


def test_the_pruned_conversation(pool):
    chat = pool.conversation("pruned")
    assert outcome(chat.call("download", path="a.bin", revision=2)) == NOT_FOUND
    assert all(chat.download("a.bin", revision=n) == bytes([n]) * 400_000 for n in (3, 4))


def test_the_ended_conversation(pool):
    chat = pool.conversation("ended")
    rows = ok(chat, "conversations", all_tenants=True)["conversations"]
    assert [row["conversation"] for row in rows] == ["disabled", "pruned", "report"]
    assert outcome(chat.call("write", path="a.txt", text=ENDED, id="write"))[1] == "expired"
    assert write(chat, "b.txt", "anew")["revision"] == 1
    assert ok(chat, "end", id="end")["duplicate"] is True
    assert (contents(chat), holders(pool.store, ENDED)) == ({"b.txt": b"anew"}, [])
