"""A run's `env` and `cwd`, in every language and by each way of starting Python."""

import json

import pytest
from fixtures.stored import ok

from support import UNDER_GVISOR, changes, outcome

TEXT = "a=b 'März'\n$HOME"
# Each prints the variable, and writes a file where it stands.
PROGRAMS = {
    "python": "import os; print(os.environ['NOTE'], end=''); open('made', 'w')",
    "shell": 'printf %s "$NOTE"; : >made',
    "javascript": "process.stdout.write(process.env.NOTE); require('fs').writeFileSync('made', '')",
    "typescript": "process.stdout.write(process.env.NOTE); require('fs').writeFileSync('made', '')",
    "java": """public class A { public static void main(String[] a) throws Exception {
        System.out.print(System.getenv("NOTE")); new java.io.File("made").createNewFile(); } }""",
    "cpp": """#include <stdio.h>\n#include <stdlib.h>
int main() { fputs(getenv("NOTE"), stdout); return !fopen("made", "w"); }""",
    "go": """package main\nimport "os"
func main() { os.Stdout.WriteString(os.Getenv("NOTE")); os.Create("made") }""",
    "ruby": "print ENV['NOTE']; File.write('made', '')",
    "r": "cat(Sys.getenv('NOTE')); invisible(file.create('made'))",
}
WARM, COLD = {"NOTE": "x"}, {"PYTHONHASHSEED": "0"}
both_ways = pytest.mark.parametrize("env", [WARM, COLD], ids=["warm", "cold"])


@pytest.mark.parametrize("language", PROGRAMS)
def test_every_language_gets_both(chat, language):
    ok(chat, "mkdir", path="in here")
    result = chat.run(PROGRAMS[language], language, env={"NOTE": TEXT}, cwd="in here")
    assert (result["stdout"], result["stderr"]) == (TEXT, "")
    assert changes(result) == {"in here/made": "created"}


def test_neither_reaches_the_next_run(chat):
    ok(chat, "mkdir", path="a")
    code = "import os; print(os.getcwd(), os.getenv('NOTE'))"
    assert chat.output(code, env=WARM, cwd="a") == "/sandbox/a x\n"
    assert chat.output(code) == "/sandbox None\n"


def test_python_started_by_a_shell_gets_both(chat):
    chat.upload({"a/p.py": "import os; print(os.getcwd(), os.getenv('NOTE'))", "p.py": "wrong"})
    assert chat.output("python3 p.py", "shell", env=WARM, cwd="a") == "/sandbox/a x\n"


def test_variables_that_python_reads_at_its_start_take_effect(chat):
    chat.upload({"lib/helper.py": "X = 7"})
    env = {"PYTHONPATH": "/sandbox/lib", "PYTHONHASHSEED": "0", "PYTHONSAFEPATH": "1"}
    result = chat.run("import helper, sys\nhelper.X, sys.flags.hash_randomization", env=env)
    assert (result["value"], result["stderr"]) == ("(7, 0)", "")


def test_a_warm_interpreter_takes_the_time_zone_and_the_temporary_folder(chat):
    code = "import tempfile, time; print(time.strftime('%z'), tempfile.gettempdir())"
    assert chat.output(code, env={"TZ": "JST-9", "TMPDIR": "/dev/shm"}) == "+0900 /dev/shm\n"


@both_ways
def test_python_ends_alike_either_way(chat, env):
    assert outcome(chat.run("def", env=env)) == ("error", "compile_error")
    result = chat.run("f = open('kept', 'w'); f.write('all')\n1 / 0", env=env)
    assert (result["exit_code"], chat.download("kept")) == (1, b"all")
    assert "/opt/sandpool" not in result["stderr"]


@both_ways
def test_python_finds_its_program_and_the_modules_around_it(chat, env):
    chat.upload({"a/program.py": "X = 'near'", "top.py": "X = 'top'"})
    code = "import program, top; print(program.X, top.X)"
    assert chat.output(code, env=env, cwd="a") == "near top\n"
    code = "import sys; print(open(sys.argv[0]).read()[:6], sys.argv[1:])"
    assert chat.output(code, path="p.py", args=["b=c"], env=env, cwd="a") == "import ['b=c']\n"


def test_a_variable_replaces_the_sandboxs_own(chat):
    script = "echo $PATH; /usr/bin/env | /usr/bin/grep -c ^PATH="
    assert chat.output(script, "shell", env={"PATH": "/nowhere"}) == "/nowhere\n1\n"


@pytest.mark.parametrize("language", ["python", "shell"])
def test_variables_change_nothing_of_the_confinement(chat, language):
    script = "grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status; cat /proc/1/environ"
    code = script if language == "shell" else f"import os; os.system({script!r})"
    plain = chat.run(code, language)["stdout"]
    assert ("Seccomp:\t2" if UNDER_GVISOR else "NoNewPrivs:\t1") in plain
    for env in ({"USER": "root", "SHELL": "/bin/sh"}, {"LD_LIBRARY_PATH": "/sandbox"}):
        assert chat.run(code, language, env=env)["stdout"] == plain


@pytest.mark.parametrize(
    ("cwd", "seen"),
    [
        ("", "/sandbox"),
        ("a/..", "/sandbox"),
        ("/home/user/", "/home/user"),
        ("/mnt/data/a/", "/mnt/data/a"),
    ],
)
def test_the_folder_has_the_name_that_the_job_used(chat, cwd, seen):
    chat.upload({"a/large": bytes(600_000)})
    assert chat.output("pwd; pwd -P", "shell", cwd=cwd) == f"{seen}\n{seen}\n"


def test_a_program_can_start_in_the_folder_that_saving_it_makes(chat):
    assert chat.output("pwd", "shell", path="new/p.sh", cwd="new") == "/sandbox/new\n"


def test_advice_on_a_missing_file_starts_from_the_folder(chat):
    chat.upload({"a/sales.csv": "1"})
    [warning] = chat.shell("cat sale.csv", cwd="a")["warnings"]
    assert 'no "a/sale.csv"' in warning and '"a/sales.csv"' in warning


@pytest.mark.parametrize("language", ["python", "shell"])
def test_the_most_that_is_allowed_arrives_whole(chat, language):
    env = {f"V{n:03}": "x" * 124 for n in range(256)}
    report = "import json, os, sys; json.dump([dict(os.environ), sys.argv[1:]], open('got', 'w'))"
    code = report if language == "python" else f'python3 -c "{report}" "$@"'
    args = ["y" * 16] * 4096
    chat.output(code, language, env=env, args=args)
    found, given = json.loads(chat.download("got"))
    assert (env.items() <= found.items(), given == args) == (True, True)


@pytest.mark.parametrize(
    ("fields", "code", "mentions"),
    [
        ({"cwd": "absent"}, "not_found", "mkdir"),
        ({"cwd": "file"}, "not_found", "is a file"),
        ({"cwd": "/tmp"}, "invalid_path", "outside"),
        ({"cwd": ".."}, "invalid_path", "leads out"),
        ({"env": ["A=b"]}, "invalid_job", "env must be a map"),
        ({"env": {"A": 1}}, "invalid_job", "env.A must be"),
        ({"env": {"A": "x\0y"}}, "invalid_job", "NUL"),
        ({"env": {"A=B": "c"}}, "invalid_job", '"A=B"'),
        ({"env": {"1A": "c"}}, "invalid_job", '"1A"'),
        ({"env": {"": "c"}}, "invalid_job", "empty"),
        ({"env": {"PWD": "/"}}, "invalid_job", "cwd"),
        ({"env": {"A": "x" * 32768}}, "too_large", "32 KB"),
        ({"env": {f"V{n}": "" for n in range(257)}}, "too_large", "256"),
        ({"env": {"A": "x" * 30000}, "args": ["y" * 80000]}, "too_large", "env"),
    ],
)
def test_what_cannot_be_is_refused_with_its_cause(chat, fields, code, mentions):
    chat.upload({"file": ""})
    result = chat.shell("true", **fields)
    assert outcome(result) == ("rejected", code)
    assert mentions in result["error"]["message"]
