"""`sandpool run` against a real pool."""

import json
import os
import pty
import signal
import subprocess

import pytest

from support import BUILD, MB, unique


@pytest.fixture
def run(pool, folder):
    """run(*words) runs `sandpool run` in `folder`; run.command is the start of that command."""

    def call(*words, stdin=""):
        command = [*call.command, *map(str, words)]
        return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True)

    call.command = [BUILD / "sandpool", "run", "--redis", pool.url]
    return call


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def test_a_program_gets_attachments_arguments_and_stdin_and_its_files_are_saved(run, folder):
    (folder / "März (neu).txt").write_text("größe")
    (folder / "job.py").write_text(
        "import os, sys\n"
        "print(sys.argv, input()); print('note', file=sys.stderr)\n"
        "os.makedirs('a/b'); open('empty', 'w').close()\n"
        "open('a/b/東.txt', 'w').write(open('März (neu).txt').read().upper())\n"
        "sys.exit(3)\n"
    )
    options = ("--attach", folder / "März (neu).txt", "--out", "new/out", "--stdin", "-")
    done = run(*options, "job.py", "--json", "x y", stdin="typed\n")
    assert (done.returncode, done.stdout) == (3, "['job.py', '--json', 'x y'] typed\n")
    assert done.stderr.startswith("note\n")
    assert "saved new/out/a/b/東.txt" in done.stderr
    assert files_in(folder / "new/out") == {"a/b/東.txt": "GRÖSSE", "empty": ""}


def test_output_arrives_while_the_program_runs(run, folder):
    command = [*run.command, "--language", "shell", "--code", "echo early; sleep 600"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts background commands, as these tests may be, with SIGINT ignored.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        assert process.stdout.readline() == b"early\n"
        process.send_signal(signal.SIGINT)
        assert b"cancelled" in process.stderr.read()


def test_output_is_inert_on_a_terminal_and_exact_in_a_pipe(run, folder):
    words = ("--code", r"print('\x1b]0;title\x07a\tb')")
    assert run(*words).stdout == "\x1b]0;title\x07a\tb\n"
    screen, terminal = pty.openpty()
    subprocess.run([*run.command, *words], cwd=folder, stdout=terminal, check=True)
    os.close(terminal)
    shown = os.read(screen, 1000)
    os.close(screen)
    assert shown.endswith(b"a\tb\r\n")
    assert not {0x1B, 0x07} & set(shown)


def test_the_end_of_long_output_is_shown(run):
    done = run("--code", "for n in range(100_000): print(n)")
    assert (done.stdout[:4], done.stdout[-12:]) == ("0\n1\n", "99998\n99999\n")
    assert "stdout was cut" in done.stderr


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["--timeout-ms", 200, "--code", "while True: pass"], 124, "timeout"),
        (["--memory-mb", 64, "--code", "b'x' * (1 << 28)"], 137, "out_of_memory"),
        (["--language", "shell", "--code", "kill -TERM $$"], 143, "signal"),
        (["--code", "{}['key']"], 1, "KeyError"),
        (["--language", "cobol", "--code", "x"], 125, "unsupported_language"),
        (["--conversation", "a b", "--code", "1"], 125, "conversation must be"),
        (["missing.py"], 125, "cannot read missing.py"),
        (["--attach", ".", "--code", "1"], 125, "Is a directory"),
    ],
)
def test_the_exit_code_and_the_message_say_what_went_wrong(run, words, code, cause):
    done = run(*words)
    assert (done.returncode, cause in done.stderr) == (code, True), done.stderr


def test_attachments_of_one_name_are_refused(run, folder):
    for name in "ab":
        (folder / name).mkdir()
        (folder / name / "data.csv").write_text(name)
    done = run("--attach", "a/data.csv", "--attach", "b/data.csv", "--code", "1")
    assert (done.returncode, "both be named data.csv" in done.stderr) == (125, True)


def test_a_program_that_is_not_utf8_runs_as_it_is(run, folder):
    (folder / "old.py").write_bytes(b"# coding: latin-1\nprint('Gr\xf6\xdfe')\n")
    assert run("old.py").stdout == "Größe\n"


def test_a_conversation_keeps_its_files_and_json_has_the_result(run, folder):
    chat = ("--conversation", unique("chat"))
    assert run(*chat, "--no-save", "-", stdin="open('a', 'w').write('one')").stdout == "3\n"
    code = "print(open('a').read()); open('b', 'w').write('two')"
    result = json.loads(run(*chat, "--json", "--code", code).stdout)
    assert (result["status"], result["stdout"], result["conversation"]) == ("ok", "one\n", chat[1])
    assert (result["saved"], files_in(folder)) == ({"b": "./b"}, {"b": "two"})


def test_the_users_files_are_replaced_only_on_request(run, folder):
    (folder / "data.csv").write_text("mine\n")
    words = ("--attach", "data.csv", "--language", "shell", "--code", "echo more >>data.csv")
    for _ in range(2):
        assert "saved ./data-1.csv" in run(*words).stderr
        assert files_in(folder) == {"data.csv": "mine\n", "data-1.csv": "mine\nmore\n"}
    assert run("--overwrite", *words).returncode == 0
    assert (folder / "data.csv").read_text() == "mine\nmore\n"


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_nothing_is_saved_through_a_link(run, folder, options):
    for name in ("out", "private"):
        (folder / name).mkdir()
    (folder / "private/notes").write_text("mine")
    (folder / "out/notes").symlink_to("../private/notes")
    (folder / "out/sub").symlink_to("../private")
    code = "mkdir sub; echo new | tee notes sub/notes sub/more other"
    done = run(*options, "--out", "out", "--language", "shell", "--code", code)
    assert (done.returncode, "sub is a link" in done.stderr) == (125, True)
    assert files_in(folder / "private") == {"notes": "mine"}
    assert (folder / "out/other").read_text() == "new\n"


def test_many_files_and_large_files_are_all_saved(run, folder):
    code = "seq 2500000 >big; for n in $(seq 12); do echo $n >$n; done; mkfifo pipe"
    done = run("--language", "shell", "--code", code)
    saved = files_in(folder)
    big = saved.pop("big")
    assert len(big) > 16 * MB
    assert big.splitlines() == [str(n) for n in range(1, 2500001)]
    assert saved == {str(n): f"{n}\n" for n in range(1, 13)}
    assert "pipe was not kept: not_a_regular_file" in done.stderr


def test_a_program_gets_variables_and_a_folder(run, chat):
    chat.upload({"in/a": "text"})
    options = ("--conversation", chat.name, "--env", "A=1=2", "--env", "B=", "--cwd", "in")
    done = run(*options, "--language", "shell", "--code", 'echo "$A|${B-unset}|$(cat a)"')
    assert (done.returncode, done.stdout) == (0, "1=2||text\n")
