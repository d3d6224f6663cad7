"""`sandpool batch` against a real pool."""

import json
import subprocess

import pytest

from support import BUILD, MB, host, unique, wait_until
from support.held import HeldRun


class Batch:
    """The command, run in `folder` on the conversations of a tenant of its own."""

    def __init__(self, pool, folder):
        self.pool, self.folder, self.tenant = pool, folder, unique("tenant")

    def store(self, files):
        chat = self.pool.conversation(tenant=self.tenant)
        chat.upload(files)
        return chat

    def start(self, code, *words, name="job.sh"):
        (self.folder / name).write_text(code)
        command = [BUILD / "sandpool", "batch", "--redis", self.pool.url, "--all"]
        command += ["--tenant", self.tenant, "--file", name, *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.folder, text=True, **pipes)

    def text(self, code, *words, **options):
        """Return the exit code and all that was printed."""
        process = self.start(code, *words, **options)
        printed = "".join(process.communicate())
        return process.returncode, printed

    def run(self, code, *words, **options):
        """Return the exit code and {conversation: line}."""
        process = self.start(code, "--json", *words, **options)
        lines = [json.loads(line) for line in process.communicate()[0].splitlines()]
        return process.returncode, {line["conversation"]: line for line in lines}

    def collected(self):
        out = self.folder / "out"
        return {str(p.relative_to(out)): p.read_bytes() for p in out.rglob("*") if p.is_file()}


@pytest.fixture
def batch(pool, folder):
    return Batch(pool, folder)


def test_outputs_are_collected_and_nothing_changes(pool, batch):
    a, b = batch.store({"n": "1"}), batch.store({"n": "2"})
    observer = pool.conversation(tenant=batch.tenant)

    def state():
        listing = observer.call("conversations")["conversations"]
        return listing, pool.client.replies(a.name), pool.client.replies(b.name)

    before = state()
    code = "import os, sys; os.mkdir('d'); os.rename('n', 'd/' + sys.argv[1]); print('moved'); 7"
    status, lines = batch.run(code, "--out", "out", "--arg", "東", name="job.py")
    assert (status, batch.collected()) == (0, {f"{a.name}/d/東": b"1", f"{b.name}/d/東": b"2"})
    line = lines[a.name]
    assert (line["status"], line["stdout"], line["value"]) == ("ok", "moved\n", "7")
    assert line["saved"] == {"d/東": f"{a.name}/d/東"}
    assert all("data" not in entry for entry in line["files"])
    assert state() == before


def test_failures_and_skips_are_told_apart_and_output_is_inert(batch):
    good, bad, bare, off = (batch.store({name: n}) for name, n in ["n0", "n3", "m0", "n0"])
    off.call("configure", enabled=False)
    program = "printf '\\033[2Jhi\\n'; exit $(cat n)"
    status, lines = batch.run(program, "--input", "n")
    statuses = [lines[chat.name]["status"] for chat in (good, bad, bare, off)]
    assert (status, statuses) == (1, ["ok", "error", "skipped", "skipped"])
    printed = batch.text(program, "--input", "n")[1]
    assert "1 succeeded, 1 failed, 2 skipped" in printed
    assert f"{bad.name}: failed: " in printed
    assert "\033" not in printed
    assert batch.text(program, "--input", "absent")[0] == 2
    assert batch.run(program, "--until", "2001-01-01") == (2, {})
    status, printed = batch.text(program, name="job.cobol")
    assert (status, "unsupported_language" in printed) == (2, True)


def test_files_that_a_result_cannot_carry_are_missing_unless_committed(batch):
    chat = batch.store({"job.sh": "theirs"})
    status, lines = batch.run("touch {1..12}", "--out", "out")
    assert (status, len(lines[chat.name]["missing"]), len(batch.collected())) == (1, 2, 10)
    code = f"touch {{1..12}}; yes | head -c {9 * MB} >big"
    status, lines = batch.run(code, "--out", "out", "--commit")
    assert (status, lines[chat.name]["missing"], len(batch.collected())) == (0, {}, 13)
    assert batch.collected()[f"{chat.name}/big"] == b"y\n" * (9 * MB // 2)
    assert chat.download("job.sh") == b"theirs"


def test_collecting_follows_no_link_and_replaces_only_when_asked(batch, folder):
    chat = batch.store({"n": "1"})
    (folder / "elsewhere").mkdir()
    (folder / "out").mkdir()
    subfolder = folder / "out" / chat.name
    subfolder.symlink_to(folder / "elsewhere")
    words = ("echo new >a.txt", "--out", "out", "--report", "report")
    status, lines = batch.run(*words)
    assert (status, "subfolder" in lines[chat.name]["trouble"]) == (2, True)
    assert not list((folder / "elsewhere").iterdir())
    subfolder.unlink()
    subfolder.mkdir()
    (subfolder / "a.txt").write_text("mine")
    assert batch.run(*words)[0] == 0
    assert [(subfolder / name).read_text() for name in ("a.txt", "a-1.txt")] == ["mine", "new\n"]
    assert batch.run(*words[:3], "--overwrite")[0] == 0
    assert (subfolder / "a.txt").read_text() == "new\n"


def test_a_killed_command_resumes_and_commits_exactly_once(pool, batch, folder):
    chats = sorted((batch.store({"log": ""}) for _ in range(6)), key=lambda chat: chat.name)
    words = ("echo once >>log", "--commit", "--report", "report", "--parallel", 1)
    report = folder / "report"
    with HeldRun(pool, chats[2]), batch.start(*words) as first:
        try:
            wait_until(lambda: report.exists() and report.read_text().count("\n") == 3, "two lines")
            [child] = host.descendants(first.pid)
            assert "another command is writing" in batch.text(*words)[1]
        finally:
            first.kill()
        wait_until(lambda: host.has_ended(child), "the child to end")
    # As if it had died between the second commit and the end of that line.
    report.write_text(report.read_text()[:-20])
    chats[5].call("end")
    latecomer = batch.store({"log": ""})

    status, lines = batch.run(*words)
    assert (status, set(lines)) == (0, {chat.name for chat in chats})
    assert (lines[chats[1].name]["duplicate"], lines[chats[5].name]["status"]) == (True, "skipped")
    assert batch.run(*words) == (status, lines)
    assert [chat.download("log") for chat in chats[:5]] == [b"once\n"] * 5
    assert (chats[5].list(), latecomer.download("log")) == ({}, b"")


def test_a_file_that_is_not_this_commands_report_is_left_alone(batch, folder):
    batch.store({"n": "1"})
    assert batch.run("echo 1", "--report", "report")[0] == 0
    (folder / "notes").write_text("no line end")
    (folder / "damaged").write_text((folder / "report").read_text() + "{\n")
    for name, cause in [("report", "another"), ("notes", "not a report"), ("damaged", "line 3")]:
        before = (folder / name).read_text()
        status, printed = batch.text("echo 2", "--report", name)
        assert (status, cause in printed, (folder / name).read_text()) == (2, True, before)
