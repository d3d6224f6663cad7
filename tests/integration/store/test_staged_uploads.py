"""How the bytes of unfinished uploads are erased, or collected once they are abandoned."""

import os
import time

import pytest
from fixtures.stored import contents, holders, life, ok, write

from support import outcome, unique, wait_until
from support.client import PATIENCE_S
from support.uploads import Upload, staged_folders

INCOMPLETE = ("rejected", "upload_incomplete")


@pytest.fixture(scope="module")
def pool(make_module_pool):
    settings = {"sweep_interval_s": 1, "retention_hours": 1, "uploads.abandon_after_s": 600}
    return make_module_pool(settings | {"uploads.delete_after_run": True})


def backdate(path, minutes):
    then = time.time() - minutes * 60
    os.utime(path, (then, then))


def by_end(pool, chat):
    ok(chat, "end")


def by_purge(pool, chat):
    write(chat, "other", "text")
    ok(chat, "delete", path="other", purge=True)


def by_purge_of_what_never_arrived(pool, chat):
    result = chat.call("delete", path="a", purge=True)
    assert outcome(result) == ("rejected", "not_found")
    assert "unfinished uploads were erased" in result["error"]["message"]


def by_retention(pool, chat):
    write(chat, "other", "text")
    backdate(life(pool, chat), 61)
    wait_until(lambda: not staged_folders(pool.store, chat), "the sweep", PATIENCE_S)


def by_abandonment(pool, chat):
    for folder in staged_folders(pool.store, chat):
        backdate(folder, 11)
    wait_until(lambda: not staged_folders(pool.store, chat), "the sweep", PATIENCE_S)


@pytest.mark.parametrize(
    "erase", [by_end, by_purge, by_purge_of_what_never_arrived, by_retention, by_abandonment]
)
def test_staged_bytes_go_and_a_neighbours_stay(pool, chat, erase):
    marker = unique("marker")
    neighbour = pool.conversation(f"{chat.name}-2")
    kept = Upload({"a": b"kept"}, 3).stage(neighbour)
    backdate(*staged_folders(pool.store, neighbour), 9)
    uploads = [Upload({"a": marker.encode(), "b": b"more"}, 20).stage(chat) for _ in range(2)]
    assert holders(pool.store, marker)
    erase(pool, chat)
    assert (holders(pool.store, marker), staged_folders(pool.store, chat)) == ([], [])
    assert outcome(uploads[0].finish(chat)) == INCOMPLETE
    assert kept.finish(neighbour)["status"] == uploads[0].stage(chat).finish(chat)["status"] == "ok"


def test_a_run_that_purges_its_uploads_spares_one_that_is_still_arriving(pool, chat):
    marker = unique("marker")
    refused = Upload({"seen": marker.encode()}, 9).stage(chat)
    wrong = Upload({"seen": marker.upper().encode()}, 9, refused.name)
    assert outcome(wrong.finish(chat)) == ("rejected", "upload_mismatch")
    Upload({"seen": marker.encode()}, 9).stage(chat).finish(chat)
    arriving = Upload({"later": b"for the next run"}, 9).stage(chat, 1)
    assert chat.output("cat seen | wc -c", "shell") == f"{len(marker)}\n"
    assert (holders(pool.store, marker), arriving.staged(chat)) == ([], 9)
    arriving.stage(chat).finish(chat)
    assert contents(chat) == {"later": b"for the next run"}


def test_an_upload_whose_record_is_damaged_can_be_dropped_and_hinders_no_other(pool, chat):
    upload = Upload({"a": b"bytes"}, 3).stage(chat)
    [folder] = staged_folders(pool.store, chat)
    (folder / "checkpoint").unlink()
    (folder / "checkpoint").symlink_to("5 2 1 nonsense")
    assert outcome(upload.finish(chat)) == ("rejected", "upload_mismatch")
    assert Upload({"b": b"other"}, 3).stage(chat).finish(chat)["status"] == "ok"
    ok(chat, "upload_drop", upload=upload.name)
    assert upload.stage(chat).finish(chat)["status"] == "ok"
