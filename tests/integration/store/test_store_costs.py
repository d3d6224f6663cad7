"""Operations cost what they have to. Reads are counted, which no load on the machine changes."""

import shutil
import unicodedata
from pathlib import Path

import pytest
from fixtures.stored import life, ok, stored_bytes, write

from support import Pool, host, outcome, unique, wait_until
from support.client import PATIENCE_S
from support.idle import wait_until_idle


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool({"clerks": 1, "max_attempts": 1})


def cost(pool, action):
    """Return the clerk's read calls and the bytes that they gave, during an action."""
    (clerk,) = host.with_role(pool.pid, "clerk")

    def counters():
        wait_until_idle(pool)
        lines = dict(
            line.split(": ") for line in Path(f"/proc/{clerk}/io").read_text().splitlines()
        )
        return int(lines["syscr"]), int(lines["rchar"])

    before = counters()
    action()
    return tuple(after - start for start, after in zip(before, counters(), strict=True))


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
def test_two_thousand_long_accented_names_are_uploaded_within_the_deadline(chat, stored):
    def names(form):
        return [unicodedata.normalize(form, "\u00e9" * 80 + f"{n:04}") for n in range(2000)]

    if stored == "NFD":
        chat.output(
            "import sys\nfor name in sys.stdin: open(name.strip(), 'w')",
            stdin="\n".join(names(stored)),
        )
    chat.upload(dict.fromkeys(names("NFC"), "x"))
    assert {path: entry["size"] for path, entry in chat.list().items()} == dict.fromkeys(
        names(stored), 1
    )


def test_a_purge_reads_the_history_twice_and_no_more(pool, chat):
    chat.upload({f"file-{n}": str(n) for n in range(300)})
    for n in range(40):
        write(chat, "changing", f"version {n}")
    size = stored_bytes(pool, chat)
    _, read = cost(pool, lambda: ok(chat, "delete", path="file-7", purge=True))
    assert 1.5 * size < read < 2.3 * size


def listed(chat):
    return [row["conversation"] for row in ok(chat, "conversations")["conversations"]]


def test_listing_costs_nothing_for_other_tenants_conversations(pool):
    chat = pool.conversation(tenant=unique("tenant"))
    write(chat, "a", "1")
    alone = cost(pool, lambda: listed(chat))
    others = [pool.conversation().send("write", path="a", text="1") for _ in range(100)]
    assert {outcome(ticket.result()) for ticket in others} == {("ok", None)}
    assert cost(pool, lambda: listed(chat))[0] == alone[0]
    assert listed(chat) == [chat.name]


def test_conversations_that_the_index_lacks_are_listed_and_then_indexed(folder):
    """As after a power cut, or after a time under a version that keeps no index."""
    with Pool(folder, {"clerks": 1}) as pool:
        chat = pool.conversation(tenant="ours")
        gone = pool.conversation(tenant="ours")
        for each in [chat, gone, *(pool.conversation() for _ in range(30))]:
            write(each, "a", "1")
        alone = cost(pool, lambda: listed(chat))
        pool.stop()
        next((pool.store / "tenants/ours").glob(f"{chat.name}*")).unlink()
        shutil.rmtree(life(pool, gone).parent)
        pool.start()
        assert listed(chat) == [chat.name]
        wait_until(lambda: cost(pool, lambda: listed(chat)) < alone, "the index", PATIENCE_S)
        assert listed(chat) == [chat.name]
        assert len(list((pool.store / "tenants/ours").iterdir())) == 1
        ok(chat, "end")
        assert not list((pool.store / "tenants").glob("ours/*"))


def test_a_damaged_conversation_is_reported_and_hides_no_other(pool):
    tenant = unique("tenant")
    whole, damaged = (pool.conversation(tenant=tenant) for _ in range(2))
    for chat in (whole, damaged):
        write(chat, "a", "1")
    (life(pool, damaged) / "journal/1").write_bytes(b"\xc1")
    result = ok(whole, "conversations")
    assert [row["conversation"] for row in result["conversations"]] == [whole.name]
    assert "damaged" in result["warnings"][0]
