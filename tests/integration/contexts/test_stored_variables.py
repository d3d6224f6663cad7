"""Variables as stored data: they outlast a node, follow revisions, count, and can be erased."""

import json
import subprocess

import pytest
from fixtures.stored import NOT_FOUND, history, holders, life, ok, stored_bytes, write

from support import BUILD, MB, Node, Redis, Scheduler, outcome, unique

FIT = """
import pandas as pd
from sklearn.linear_model import LinearRegression
df = pd.DataFrame({"x": [1, 2, 3], "y": [2, 4, 6]})
model = LinearRegression().fit(df[["x"]], df.y)
def state(): return int(df.y.sum()), round(model.predict(df[["x"]])[-1])
"""
PATIENT = {"limits.timeout_ms": 120_000}


@pytest.fixture(scope="module")
def small(make_module_pool):
    limits = {"limits.workspace_mb": 1, "limits.contexts": 2}
    return make_module_pool(limits | {"uploads.delete_after_run": True})


def run(chat, code, context="main", **fields):
    return ok(chat, "run", language="python", code=code, context=context, **fields)


def names(chat):
    return [each["name"] for each in ok(chat, "history").get("contexts", [])]


def size_of(chat):
    return next(
        row["size"]
        for row in ok(chat, "conversations")["conversations"]
        if row["conversation"] == chat.name
    )


def blobs(pool, chat):
    return list(life(pool, chat).glob("data/*.context"))


def replay(pool, chat):
    command = [BUILD / "sandpool", "replay", "--redis", pool.url, "--conversation", chat.name]
    return json.loads(subprocess.run([*command, "--json"], capture_output=True, check=False).stdout)


@pytest.mark.slow
def test_a_frame_and_a_model_outlast_their_node_and_follow_a_restore(folder, launch):
    redis = launch(Redis(folder))
    launch(Scheduler(folder, redis.url))
    first = launch(Node(folder, redis.url, PATIENT))
    chat = redis.client.conversation()
    fitted = run(chat, FIT)["revision"]
    first.kill()
    try:
        second = launch(Node(folder, redis.url, PATIENT))
        code = "print(state()); df.y *= 10; model.fit(df[['x']], df.y); state()"
        ticket = chat.start(code, context="main")
        result = ticket.result()
        assert (result["stdout"], result["value"]) == ("(12, 6)\n", "(120, 60)"), result
        assert ticket.of_type("started")[-1]["worker"].startswith(second.name)
        assert chat.call("restore", revision=fitted)["revision"] == result["revision"] + 1
        assert run(chat, "state()")["value"] == "(12, 6)"
    finally:
        first.start()


def test_forget_empties_one_context_or_all_and_can_be_undone(chat):
    for name in "abc":
        before = run(chat, f"x = '{name}'", name)["revision"]
    assert ok(chat, "forget", context="b")["forgotten"] == ["b"]
    assert ok(chat, "forget", context="b")["forgotten"] == []
    assert names(chat) == ["a", "c"]
    assert ok(chat, "forget")["forgotten"] == ["a", "c"]
    assert run(chat, "'x' in dir()", "a")["value"] == "False"
    assert run(chat, "x", "b", commit=False, revision=before)["value"] == "'b'"
    assert ok(chat, "restore", revision=before)["files"] == []
    assert [run(chat, "x", name)["value"] for name in "ac"] == ["'a'", "'c'"]


def test_a_purge_takes_all_variables_and_displayed_things(pool):
    chat, marker = pool.conversation(tenant=unique("tenant")), unique("secret")
    write(chat, "private", marker)
    run(chat, "text = open('private').read() * 1000; display(text)", rich=True)
    run(chat, "copy = text; del text")
    run(chat, "other = 1", "other")
    ok(chat, "forget", context="main")
    assert outcome(chat.call("delete", path="unknown", purge=True)) == NOT_FOUND
    assert names(chat) == ["other"]
    purged = ok(chat, "delete", path="private", purge=True)
    assert "variables of every context were erased" in purged["warnings"][0]
    assert (holders(life(pool, chat), marker), blobs(pool, chat), names(chat)) == ([], [], [])
    assert size_of(chat) < 10_000
    ok(chat, "restore", revision=3)
    assert run(chat, "'copy' in dir()")["value"] == "False"


def test_end_erases_them_and_copy_leaves_them_behind(pool, chat):
    marker, other = unique("secret"), pool.conversation()
    write(chat, "a", "a")
    run(chat, f"text = {marker[::-1]!r}[::-1]")
    ok(other, "copy", files=[{"conversation": chat.name, "source": "a"}])
    assert (len(holders(life(pool, chat), marker)), names(other)) == (1, [])
    assert ok(chat, "end")["status"] == "ok"
    assert not (pool.store / "conversations" / chat.name).exists()
    assert run(chat, "'text' in dir()")["value"] == "False"


def test_users_share_a_context_as_they_share_files(chat):
    run(chat, "x = 'of ann'", user="ann")
    assert run(chat, "x", user="bob")["value"] == "'of ann'"


def test_replay_repeats_runs_on_their_variables_until_those_are_purged(pool, chat):
    write(chat, "a", "a")
    ok(chat, "delete", path="a")
    run(chat, "import uuid; n = 1")
    run(chat, "n += 1; display(n); n", rich=True)
    run(chat, "display(uuid.uuid4())", rich=True)
    line = replay(pool, chat)
    assert (line["runs"], line["differences"], line["skipped"]) == (3, 1, 0)
    assert line["findings"][0]["differs"][0]["what"] == "results"
    ok(chat, "delete", path="a", purge=True)
    reasons = [each["reason"] for each in replay(pool, chat)["findings"]]
    assert reasons == ["the variables that it had were purged"] * 2
    assert history(chat)[3]["left_out"] == ["context"]


def test_they_count_towards_the_quota_and_are_pruned(small):
    chat = small.conversation(tenant=unique("tenant"))
    for number in range(4):
        run(chat, f"block = bytes([{number}]) * 400_000")
    assert len(blobs(small, chat)) == 2
    assert 800_000 < size_of(chat) <= MB
    assert stored_bytes(small, chat) <= MB
    assert outcome(chat.call("restore", revision=1)) == NOT_FOUND
    refusal = chat.call("write", path="big", text="x" * 700_000)["error"]
    assert (refusal["code"], refusal["message"][-12:]) == ("quota_exceeded", "or variables")
    crowded = run(chat, "more = bytes(400_000); open('a', 'wb').write(more)")
    assert "no room for the variables" in crowded["warnings"][0]
    assert run(chat, "block[0], 'more' in dir()")["value"] == "(3, False)"


def test_the_number_of_contexts_is_limited(small):
    chat = small.conversation()
    for name in "ab":
        run(chat, "x = 1", name)
    assert outcome(chat.run("x = 1", context="c")) == ("rejected", "quota_exceeded")
    assert run(chat, "x", "b")["value"] == "1"


def test_a_run_whose_uploads_are_erased_keeps_no_variables(small):
    chat, marker = small.conversation(), unique("secret")
    run(chat, "x = 1")
    chat.upload({"private": marker})
    assert "no variables were kept" in run(chat, "text = open('private').read()")["warnings"][0]
    assert (holders(small.store, marker), names(chat)) == ([], [])


def test_variables_that_have_left_the_store_are_reported_and_the_context_works_on(pool, chat):
    run(chat, "x = 1")
    blobs(pool, chat)[0].unlink()
    assert "gone from the store" in run(chat, "y = 2")["warnings"][0]
    assert run(chat, "y, 'x' in dir()")["value"] == "(2, False)"


def test_the_command_takes_a_context_and_gives_rich_results(pool, chat):
    command = [BUILD / "sandpool", "run", "--redis", pool.url, "--conversation", chat.name]
    command += ["--context", "main", "--no-save"]
    subprocess.run([*command, "--code", "x = 41"], check=True)
    printed = subprocess.check_output([*command, "--json", "--rich", "--code", "x + 1"])
    assert json.loads(printed)["results"] == [{"text/plain": "42"}]
