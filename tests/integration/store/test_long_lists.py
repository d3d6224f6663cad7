"""A journal entry stays short however many files its run lists, and still gives the whole truth."""

import json
import subprocess
from pathlib import Path

import pytest

from support import BUILD, MB, unique

CREATE = "mkdir -p many; cd many; seq -f 'invoice-%05g.txt' {} | xargs touch"


@pytest.fixture(scope="module")
def small_pool(make_module_pool):
    return make_module_pool({"limits.visible_files": 150, "limits.workspace_mb": 2})


def prune(chat):
    for byte in b"ab":
        chat.upload({"large": bytes([byte]) * (3 * MB // 2)})


def entry_sizes(pool, chat):
    entries = Path(pool.store, "conversations", chat.name).glob("*/journal/[0-9]*")
    return [entry.stat().st_size for entry in entries]


def shell_job(chat, code):
    return chat.job("run", language="shell", code=code)


def outcome_of(result):
    return {key: result[key] for key in ("files", "omitted", "hidden", "warnings", "revision")}


def resend(pool, job):
    result = pool.client.result(job | {"reply_to": unique("again")})
    assert result["duplicate"]
    return outcome_of(result)


def replay(pool, chat):
    command = [BUILD / "sandpool", "replay", "--redis", pool.url, "--conversation", chat.name]
    return json.loads(subprocess.run([*command, "--json"], capture_output=True, check=False).stdout)


@pytest.mark.parametrize("count", [2100, pytest.param(10_000, marks=pytest.mark.full_size)])
def test_creating_seeing_and_deleting_thousands_of_files(pool, chat, count):
    jobs = [shell_job(chat, code) for code in (CREATE.format(count), "ls many | wc -l", "rm -r *")]
    results = [outcome_of(pool.client.result(job)) for job in jobs]
    assert (len(results[0]["omitted"]), len(results[2]["files"])) == (count - 10, count)
    assert max(entry_sizes(pool, chat)) < 10_000
    assert [resend(pool, job) for job in jobs] == results

    brief = chat.call("history")["history"]
    assert [entry["abridged"] for entry in brief] == [
        {"omitted": count - 10},
        {"visible": count},
        {"files": count, "visible": count},
    ]
    whole = chat.call("history", whole=True)["history"]
    assert [outcome_of(entry["result"]) for entry in whole] == results
    assert not any("abridged" in entry for entry in whole)
    assert whole[1]["replay"]["visible"] == sorted(file["path"] for file in results[2]["files"])

    report = replay(pool, chat)
    assert (report["runs"], report["differences"]) == (3, 0)
    assert [finding["entry"] for finding in report["findings"]] == [1]
    assert "limits.output_files" in report["findings"][0]["reason"]


def test_a_list_that_a_purge_has_changed_is_said_to_be_incomplete(pool, chat):
    chat.upload({f"{number:03}": str(number) for number in range(150)})
    job = shell_job(chat, "rm *")
    files = pool.client.result(job)["files"]
    entry = chat.call("history")["history"][1]
    assert (entry["result"]["files"], len(entry["replay"]["visible"])) == (files, 150)

    chat.call("delete", path="120", purge=True)
    again = resend(pool, job)
    assert again["files"] == files[:100]
    assert again["warnings"] == [
        "files had 150 items when the job was done, of which only the first 100 are still known"
    ]
    entry = chat.call("history", whole=True)["history"][1]
    assert entry["abridged"] == {"files": 150, "visible": 150}
    assert "purged" in replay(pool, chat)["findings"][0]["reason"]


def test_a_purge_follows_a_pruned_rename_that_was_cut_from_its_list(small_pool):
    chat = small_pool.conversation()
    chat.upload({f"{number:03}": "" for number in range(120)} | {"old": "plain"})
    chat.call("edit", path="old", old="plain", new="a secret")
    chat.output("rm [0-9]*; mv old new", "shell")
    prune(chat)
    assert "a secret" in str(chat.call("history"))
    chat.call("delete", path="new", purge=True)
    assert "a secret" not in str(chat.call("history"))


def test_hidden_and_unstored_files_before_and_after_pruning(small_pool):
    pool, chat = small_pool, small_pool.conversation()
    chat.output(CREATE.format(400), "shell")
    job = shell_job(chat, "for n in $(seq 120); do ln -s many $n; done")
    result = outcome_of(pool.client.result(job))
    assert (len(result["hidden"]), len(result["omitted"])) == (250, 120)
    again = resend(pool, job)
    assert (again["hidden"], again["omitted"]) == (result["hidden"], result["omitted"][:100])
    assert again["warnings"][-1].startswith("omitted had 120 items")
    visible = chat.call("history")["history"][1]["replay"]["visible"]
    assert sorted(visible + result["hidden"]) == sorted(chat.list())

    prune(chat)
    again = resend(pool, job)
    assert again["hidden"] == result["hidden"][:100]
    assert again["warnings"][-1].startswith("hidden had 250 items")
