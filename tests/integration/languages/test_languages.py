"""What all the languages share, and an image that has only some of them.

Each language has one program in every_language/. It prints GREETING with no newline and no flush,
then does what its first argument says: copy, fail, spin or hoard. A fixture sends a job in every
language at once, so that all workers are busy while the tests wait for their own results.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from support import ROOT, Pool, changes, outcome
from support.timeouts import ended_too_soon, time_out


class Language(NamedTuple):
    """`broken` has a mistake on line 3, and would print if any of it were run."""

    extension: str
    aliases: tuple[str, ...]
    broken: str | None

    @property
    def sample(self):
        return (Path(__file__).parent / f"every_language/sample.{self.extension}").read_text()


LANGUAGES = {
    "python": Language("py", ("py", "python3"), "print(1)\n\nx = = 2\n"),
    "shell": Language("sh", ("bash", "sh"), None),
    "javascript": Language("js", ("js", "node", "nodejs"), "console.log(1);\n\nlet x = = 2;\n"),
    "typescript": Language("ts", ("ts",), "console.log(1);\n\nlet x: number = = 2;\n"),
    "java": Language(
        "java",
        (),
        "class Main { public static void main(String[] a) {\nSystem.out.print(1);\nx = 2;\n} }\n",
    ),
    "cpp": Language("cpp", ("c++", "cxx"), '#include <cstdio>\nint main() { puts("1");\nx = 2;\n}'),
    "go": Language("go", ("golang",), 'package main\nfunc main() { println("1")\nx = 2\n}\n'),
    "ruby": Language("rb", ("rb",), "puts 1\n\nx = = 2\n"),
    "r": Language("R", ("rscript",), "print(1)\n\nx <- <- 2\n"),
}
CHECKED = [name for name, language in LANGUAGES.items() if language.broken]
# Names are accepted in any letter case.
SPELLINGS = {
    spelling: name
    for name, language in LANGUAGES.items()
    for spelling in (name.upper(), *language.aliases)
}

GREETING = "Maß 東"
ATTACHMENT, WRITTEN = "Größe 京.txt", "Maß 東.txt"
WORDS = ["Maß 東", "", "--size=2", "*", "$HOME 'a' \"b\""]
STDIN = "erste Zeile ä\n二行目\n"
# The samples print the local time of 2023-11-14 22:13 UTC.
TIMEZONE, LOCAL_TIME = "Asia/Kolkata", "03:43"
COPY = {"args": ["copy", *WORDS], "stdin": STDIN.encode()}
FIRST_LIMIT_MS = 1500

every_language = pytest.mark.parametrize("name", LANGUAGES)


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool({"timezone": TIMEZONE}, workers=min(2, len(os.sched_getaffinity(0))))


def start_sample(chat, name, mode, **fields):
    return chat.start(LANGUAGES[name].sample, name, args=[mode], **fields)


def saved_path(name, stem):
    return f"my tools/{stem}.{LANGUAGES[name].extension}"


def with_attachment(pool):
    chat = pool.conversation()
    chat.upload({ATTACHMENT: "Übung 一\n"})
    return chat


def assert_copied(result):
    assert (outcome(result), result["stderr"], result["exit_code"]) == (("ok", None), "", 0)
    words = "".join(f"[{word}]" for word in WORDS)
    assert result["stdout"] == f"{GREETING}{words}\n{STDIN}{LOCAL_TIME}\n"
    assert result["omitted"] == []


@pytest.fixture(scope="module")
def snippets(pool):
    chats = {name: with_attachment(pool) for name in LANGUAGES}
    return {
        name: (chat, chat.start(LANGUAGES[name].sample, name, **COPY))
        for name, chat in chats.items()
    }


@every_language
def test_a_snippet_has_files_arguments_stdin_and_the_time_zone(snippets, name):
    chat, ticket = snippets[name]
    assert_copied(ticket.result())
    assert changes(ticket.result()) == {WRITTEN: "created"}
    assert chat.download(WRITTEN).decode() == "Maß 東: Übung 一\n"


@pytest.fixture(scope="module")
def saved(pool):
    """No job names its language: the extension does."""
    runs = {}
    for name, language in LANGUAGES.items():
        chat, path = with_attachment(pool), saved_path(name, "Maß")
        first = chat.send("run", path=path, code=language.sample, **COPY)
        chat.send("upload", files=[{"path": ATTACHMENT, "data": "Übung 二\n".encode()}])
        runs[name] = chat, first, chat.send("run", path=path, **COPY)
    return runs


@every_language
def test_a_saved_program_runs_again_by_its_path(saved, name):
    chat, first, again = saved[name]
    assert_copied(first.result())
    assert changes(first.result()) == {saved_path(name, "Maß"): "created", WRITTEN: "created"}
    assert_copied(again.result())
    assert changes(again.result()) == {WRITTEN: "modified"}
    assert chat.download(WRITTEN).decode() == "Maß 東: Übung 二\n"


@pytest.fixture(scope="module")
def failures(pool):
    return {
        spelling: pool.conversation().start(LANGUAGES[name].sample, spelling, args=["fail"])
        for spelling, name in SPELLINGS.items()
    }


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_exit_code_is_the_programs_own_under_each_name(failures, spelling):
    result = failures[spelling].result()
    assert (result["stdout"], result["stderr"]) == (GREETING, "kaputt 東\n")
    assert (outcome(result), result["exit_code"]) == (("error", "nonzero_exit"), 3)
    assert changes(result) == {}


@pytest.fixture(scope="module")
def spinners(pool):
    limits = {"timeout_ms": FIRST_LIMIT_MS}
    return {
        name: start_sample(pool.conversation(), name, "spin", limits=limits) for name in LANGUAGES
    }


@every_language
def test_a_timeout_keeps_output_that_was_never_flushed(chat, spinners, name):
    result = spinners[name].result()
    if ended_too_soon(result):
        sample = LANGUAGES[name].sample
        result = time_out(chat, sample, name, 3 * FIRST_LIMIT_MS, args=["spin"]).result
    assert outcome(result) == ("timeout", "timeout"), result.get("stderr")
    assert (result["stdout"], changes(result)) == (GREETING, {"started": "created"})


@pytest.fixture(scope="module")
def hoarders(pool):
    """Each wants 2 GB: far beyond the limit, yet finite, so a broken limit cannot stop the host."""
    return {name: start_sample(pool.conversation(), name, "hoard") for name in LANGUAGES}


@every_language
def test_running_out_of_memory_is_called_that(hoarders, name):
    result = hoarders[name].result()
    assert outcome(result) == ("out_of_memory", "out_of_memory"), result.get("stderr")
    assert (result["stdout"], changes(result)) == (GREETING, {})


@pytest.fixture(scope="module")
def mistakes(pool):
    return {
        name: pool.conversation().start(LANGUAGES[name].broken, name, path=saved_path(name, "typo"))
        for name in CHECKED
    }


@pytest.mark.parametrize("name", CHECKED)
def test_a_compile_error_names_the_file_and_line(mistakes, name):
    result = mistakes[name].result()
    assert outcome(result) == ("error", "compile_error"), result.get("stderr")
    assert re.search(rf'typo\.{LANGUAGES[name].extension}(:|", line )3\b', result["stderr"])
    assert (result["stdout"], changes(result)) == ("", {saved_path(name, "typo"): "created"})


def test_capabilities_list_every_language_with_a_version(chat):
    languages = chat.call("capabilities")["languages"]
    assert set(languages) == set(LANGUAGES)
    for name, language in languages.items():
        assert re.search(r"\d+\.\d+", language["version"]), name


def image_path(languages):
    command = [ROOT / "ops/image/build", "--path"]
    environment = os.environ | {"SANDPOOL_LANGUAGES": languages}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_each_choice_of_languages_is_another_image():
    def path(languages):
        done = image_path(languages)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert len({path(""), path("python"), path("ruby"), path("ruby,go")}) == 4
    assert path("ruby,go") == path("go shell ruby")
    assert path("") == path(",".join(LANGUAGES))


def test_an_image_of_an_unknown_language_is_refused():
    done = image_path("python,cobol")
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert {"cobol", *LANGUAGES} <= set(re.findall(r"\w+", done.stderr))


@pytest.fixture
def smaller_image(folder):
    """The real image, under a layer whose description lists only Python and the shell."""
    image = Path(image_path(os.environ.get("SANDPOOL_LANGUAGES", "")).stdout.strip())
    description = json.loads((image / "etc/sandpool/image.json").read_text())
    description["languages"] = {key: description["languages"][key] for key in ("python", "shell")}
    layer, smaller = folder / "layer", folder / "image"
    (layer / "etc/sandpool").mkdir(parents=True)
    (layer / "etc/sandpool/image.json").write_text(json.dumps(description))
    smaller.mkdir()
    options = f"ro,lowerdir={layer}:{image}"
    subprocess.run(["mount", "-t", "overlay", "-o", options, "overlay", smaller], check=True)
    yield smaller
    subprocess.run(["umount", smaller], check=True)


def test_a_smaller_image_says_which_languages_it_has(folder, smaller_image):
    with Pool(folder, {"image": smaller_image}) as pool:
        chat = pool.conversation()
        assert set(chat.call("capabilities")["languages"]) == {"python", "shell"}
        absent = [{"language": name} for name in LANGUAGES.keys() - {"python", "shell"}]
        for fields in [*absent, {"language": "node"}, {"language": "cobol"}, {"path": "a.go"}]:
            result = chat.call("run", code="1", **fields)
            assert outcome(result) == ("rejected", "unsupported_language"), fields
            assert result["error"]["message"].endswith(": python, shell")
        assert chat.list() == {}
        assert (chat.output("print(1)"), chat.output("echo 2", "shell")) == ("1\n", "2\n")
