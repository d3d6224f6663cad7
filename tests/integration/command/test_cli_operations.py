"""The verb of each operation, against a real pool."""

import json
import os
import pty
import random
import subprocess

import pytest

from support import BUILD, MB, ROOT, outcome, unique

JOB = json.loads((ROOT / "schemas/job.schema.json").read_text())
OPERATIONS = [choice["$ref"].removeprefix("#/$defs/") for choice in JOB["oneOf"]]


class Shell:
    """Runs verbs in a folder, with the same options each time."""

    def __init__(self, pool, folder, *options):
        self.folder = folder
        self.options = ["--redis", pool.url, *options]

    def attempt(self, verb, *words, stdin=b"", stdout=subprocess.PIPE):
        command = [BUILD / "sandpool", verb, *self.options, *map(str, words)]
        return subprocess.run(
            command, cwd=self.folder, input=stdin, stdout=stdout, stderr=subprocess.PIPE, timeout=60
        )

    def __call__(self, *words, stdin=b""):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def json(self, verb, *words):
        return json.loads(self.attempt(verb, "--json", *words).stdout)

    def rows(self, *words):
        return [line.split() for line in self(*words).splitlines()[1:]]


@pytest.fixture
def cli(pool, chat, folder):
    return Shell(pool, folder, "--conversation", chat.name)


@pytest.mark.parametrize("op", sorted(set(OPERATIONS) - {"run", "upload_part", "upload_drop"}))
def test_every_operation_has_a_verb_that_offers_every_field(cli, op):
    assert f"\n  {op} " in cli("--help")
    text = cli(op.replace("_", "-"), "--help")
    assert text == cli(op, "--help")
    for field in [
        *JOB["$defs"][op]["properties"].keys() - {"op", "upload"},
        "json",
        "conversation",
        "tenant",
    ]:
        assert f"--{field.replace('_', '-')} " in text or field.upper().rstrip("S") in text


def test_files_go_up_are_listed_and_come_down(cli, folder):
    (folder / "März.csv").write_text("a,b\n")
    (folder / "empty").touch()
    said = cli("upload", "--into", "in/", folder / "März.csv", "empty")
    assert sorted(said.splitlines()) == ["created in/März.csv", "created in/empty", "revision 1"]
    cli("upload", "--as", "raw", "-", stdin=b"\0\xff")
    assert sorted(cli.rows("list")) == [["0", "in/empty"], ["2", "raw"], ["4", "in/März.csv"]]
    assert cli("download", "--out", "o", "/sandbox/in/März.csv") == "saved o/in/März.csv\n"
    assert (folder / "o/in/März.csv").read_text() == "a,b\n"
    assert cli.attempt("download", "--stdout", "raw").stdout == b"\0\xff"
    result = cli.json("download", "in/empty")
    assert (result["saved"], "data" in result) == ({"in/empty": "./in/empty"}, False)


def test_a_download_replaces_a_local_file_only_on_request(cli, folder):
    cli("write", "a.txt", "--text", "theirs")
    (folder / "a.txt").write_text("mine")
    assert cli("download", "a.txt") == "saved ./a-1.txt\n"
    assert (folder / "a.txt").read_text() == "mine"
    cli("download", "a.txt", "--overwrite")
    assert (folder / "a.txt").read_text() == "theirs"


def test_a_file_larger_than_a_job_comes_in_ranges(make_pool, folder):
    cli = Shell(make_pool({"limits.job_mb": 1}), folder, "--conversation", "big")
    code = f"import random; open('big', 'wb').write(random.Random(1).randbytes({3 * MB + 5}))"
    cli("run", "--no-save", "--code", code)
    expected = random.Random(1).randbytes(3 * MB + 5)
    cli("download", "big")
    assert (folder / "big").read_bytes() == expected
    part = cli.attempt("download", "big", "--stdout", "--offset", 7, "--length", 2 * MB)
    assert part.stdout == expected[7 : 7 + 2 * MB]


def test_write_read_and_edit(cli):
    assert cli("write", "n.txt", stdin=b"one\ntwo\ntwo\n") == "created n.txt\nrevision 1\n"
    assert cli("read", "n.txt", "--offset", 2, "--limit", 1) == "two\n"
    edit = ("edit", "n.txt", "--old", "two", "--new", "2")
    assert outcome(cli.json(*edit)) == ("rejected", "ambiguous_match")
    assert "\n-two\n" in cli(*edit, "--all")
    assert cli("read", "n.txt") == "one\n2\n2\n"


def test_view_saves_a_picture(cli, chat, folder):
    chat.output("from PIL import Image; Image.new('RGBA', (30, 20)).save('dot.png')")
    result = cli.json("view", "dot.png")
    assert (folder / result["saved"]["dot.png"]).read_bytes()[:4] in (
        b"\x89PNG",
        b"\xff\xd8\xff\xe0",
    )
    assert "30 x 20 pixels" in cli("view", "dot.png")
    assert outcome(cli.json("view", "dot.png", "--page", 2)) == ("rejected", "not_found")


def test_history_restore_purge_and_end(cli, chat):
    cli("write", "a", "--text", "first")
    cli("write", "a", "--text", "second")
    assert cli("delete", "a") == "deleted a\nrevision 3\n"
    assert [(row[1], *row[3:6]) for row in cli.rows("history")] == [
        ("1", "write", "ok", "a"),
        ("2", "write", "ok", "a"),
        ("3", "delete", "ok", "a"),
    ]
    assert cli("download", "a", "--revision", 2, "--stdout") == "second"
    assert cli("restore", 1) == "created a\nrevision 4\n"
    cli("delete", "--purge", "a")
    assert outcome(cli.json("download", "a", "--revision", 2)) == ("rejected", "not_found")
    cli("end")
    assert chat.call("history")["history"] == []


def test_pages_are_joined(cli, chat):
    [chat.send("write", path="a", text=str(n)) for n in range(105)][-1].result()
    entries = [entry["entry"] for entry in cli.json("history")["history"]]
    assert len(set(entries)) == len(entries) == 105
    result = cli.json("history", "--after", entries[0], "--limit", 2)
    assert ([entry["entry"] for entry in result["history"]], result["more"]) == (entries[1:3], True)


def test_a_run_can_try_an_earlier_revision_and_change_nothing(cli, chat, folder):
    chat.upload({"a": "old"})
    chat.upload({"a": "new"})
    words = ("--no-commit", "--revision", 1, "--input", "a", "--language", "shell")
    done = cli.attempt("run", *words, "--code", "cat a | tee b")
    assert (done.returncode, done.stdout) == (0, b"old")
    assert b"b was written, but not committed" in done.stderr
    assert (set(chat.list()), list(folder.iterdir())) == ({"a"}, [])
    assert outcome(cli.json("run", "--input", "b", "--code", "1")) == ("rejected", "not_found")


def test_skills_and_conversations_belong_to_the_tenant(pool, folder):
    tenant, name = unique("tenant"), unique("chat")
    bare = Shell(pool, folder, "--tenant", tenant)
    cli = Shell(pool, folder, "--tenant", tenant, "--conversation", name)
    cli("write", "logo.txt", "--text", "ACME")
    [row] = bare.rows("conversations")
    assert row[:3] == [name, tenant, "1"]
    assert name not in Shell(pool, folder)("conversations")
    assert name in Shell(pool, folder)("conversations", "--all-tenants")
    cli("skill-create", "brand", "logo.txt", "--description", "Style", stdin=b"Use the logo.\n")
    assert ["brand", "Style"] in bare.rows("skill-list")
    assert "Use the logo." in cli("skill-mount", "brand")
    assert cli("run", "--language", "shell", "--code", "cat /skills/brand/logo.txt") == "ACME"
    bare("skill_delete", "brand")
    assert ["brand", "Style"] not in bare.rows("skill_list")


def test_configure_forbids_and_allows_runs(cli, chat):
    cli("configure", "--enabled", "false")
    assert outcome(chat.run("1")) == ("rejected", "disabled")
    cli("configure", "--enabled", "true")
    assert outcome(chat.run("1")) == ("ok", None)


def test_capabilities(pool, folder):
    text = Shell(pool, folder)("capabilities")
    for part in ("\nlanguage python ", "\n  pandas ", "timeout_ms 30000\n"):
        assert part in text


@pytest.mark.parametrize("words", [["read", "a"], ["download", "a", "--stdout"], ["history"]])
def test_output_is_inert_on_a_terminal(cli, chat, words):
    text = "x\x1b]0;title\x07y"
    chat.upload({"a": text}, explain=text)
    screen, terminal = pty.openpty()
    cli.attempt(*words, stdout=terminal)
    os.close(terminal)
    shown = os.read(screen, 1000)
    os.close(screen)
    assert b"title" in shown
    assert not {0x1B, 0x07} & set(shown)


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["download", "absent"], 1, "not_found"),
        (["download", "../up"], 1, "../up"),
        (["upload", "absent"], 1, "cannot read absent"),
        (["read"], 2, "PATH is required"),
        (["read", "a", "b"], 2, 'unexpected argument "b"'),
        (["read", "a", "--offset", "0"], 2, "--offset must be"),
        (["edit", "a", "--old", "x"], 2, "--new is required"),
        (["restore", "last"], 2, "REVISION must be"),
        (["configure", "--enabled", "maybe"], 2, "true or false"),
        (["upload", "-"], 2, "--as PATH"),
        (["download", "a", "--length", "1"], 2, "need --stdout"),
        (["run", "--revision", "1", "--code", "1"], 2, "needs --no-commit"),
        (
            ["run", "--no-commit", "--attach", "/dev/null", "--code", "1"],
            125,
            "--no-commit forbids",
        ),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(cli, folder, words, code, cause):
    done = cli.attempt(*words)
    assert (done.returncode, cause in done.stderr.decode()) == (code, True), done.stderr
    assert list(folder.iterdir()) == []


def test_a_conversation_must_be_named(pool, folder):
    done = Shell(pool, folder).attempt("end")
    assert (done.returncode, b"--conversation is required" in done.stderr) == (2, True)


def test_files_are_copied_and_moved_and_folders_made(pool, cli, chat):
    source = pool.conversation()
    source.upload({"in/a": "old", "b": "b"})
    source.upload({"in/a": "new"})
    words = ("--from", source.name, "--into", "got", "--skip-missing", "in/a", "b", "absent")
    assert sorted(cli("copy", *words).splitlines()) == [
        *("created got/a", "created got/b", "revision 1", "skipped got/absent")
    ]
    cli("copy", "--from", source.name, "--revision", 1, "--as", "first", "in/a")
    assert cli.json("move", "first", "got/a")["error"]["code"] == "already_exists"
    cli("move", "--overwrite", "first", "got/a")
    assert cli("mkdir", "empty") == "created: true\n"
    assert (chat.download("got/a"), cli.json("list")["folders"]) == (b"old", ["empty", "got"])
    assert cli.attempt("copy", "got").returncode == 2


def test_a_ttl_and_metadata_are_set_and_taken_back(cli):
    cli("configure", "--ttl-s", 9000, "--metadata", "a=1=2", "--metadata", "b=")
    listing = cli.json("list")
    assert (listing["ttl_s"], listing["metadata"]) == (9000, {"a": "1=2", "b": ""})
    cli("configure", "--ttl-s", 0, "--metadata", "")
    assert cli.json("list").keys().isdisjoint({"ttl_s", "metadata"})
    assert cli.attempt("configure", "--metadata", "a").returncode == 2
