"""What models really send to `dispatch`, and whether its advice works, in Python and in Node."""

import json
import re

import pytest
import sandpool

from support.dialogue import dialogue


@pytest.fixture(scope="module", params=["python", "node"])
def send(request, pool):
    if request.param == "node":
        project = request.getfixturevalue("sdk_project")
        with dialogue(["node", "dispatch.mjs", pool.url], cwd=project) as ask:
            yield lambda *call: ask(call)
        return
    with sandpool.Client(pool.url) as client:

        def in_python(name, tool, arguments):
            outcome = client.conversation(name).dispatch(tool, json.dumps(arguments))
            return outcome.text, outcome.is_error

        yield in_python


@pytest.fixture
def call(send, chat):
    def succeed(tool, /, **arguments):
        text, is_error = send(chat.name, tool, arguments)
        assert not is_error, text
        return text

    return succeed


@pytest.mark.parametrize("empty", ["", None, [], " \n"], ids=repr)
def test_an_empty_optional_argument_is_absent(call, chat, empty):
    program = b"print(6 * 7)\n"
    chat.upload({"report.py": program, "p.pbm": "P1 1 1 0 "})
    schemas = {tool["name"]: tool["input_schema"] for tool in sandpool.tools.definitions()}
    for tool, arguments, expected in [
        ("run_code", {"language": "python", "path": "report.py"}, "42"),
        ("run_code", {"language": "python", "code": "6 * 7"}, "42"),
        ("run_command", {"command": "echo 42"}, "42"),
        ("read_file", {"path": "report.py"}, "6 * 7"),
        ("edit_file", {"path": "p.pbm", "old": "0", "new": "1"}, "+P1 1 1 1"),
        ("view_file", {"path": "p.pbm"}, "1 x 1"),
    ]:
        assert expected in call(
            tool, **dict.fromkeys(schemas[tool]["properties"], empty) | arguments
        )
    assert chat.download("report.py") == program


def test_an_empty_required_argument_keeps_its_meaning(call, send, chat):
    chat.upload({"a": "one two", "b": "full"})
    call("edit_file", path="a", old=" ", new="")
    call("write_file", path="b", text="")
    assert (chat.download("a"), chat.download("b")) == (b"onetwo", b"")
    text, is_error = send(chat.name, "write_file", {"path": "a", "text": None})
    assert is_error and "needs these arguments: text" in text


def test_blank_input_and_an_empty_word_reach_the_program(call):
    code = "import sys; sys.stdin.read(), sys.argv[1:]"
    assert "('\\n', [''])" in call("run_code", language="python", code=code, stdin="\n", args=[""])


def test_the_model_is_told_of_an_assumed_encoding_and_can_name_the_right_one(call, chat):
    chat.upload({"a.txt": "город".encode("cp1251")})
    assert "set encoding to" in call("read_file", path="a.txt")
    assert call("read_file", path="a.txt", encoding="cp1251") == "[Lines in the file: 1]\nгород"
    call("edit_file", path="a.txt", old="род", new="ра", encoding="cp1251")
    assert chat.download("a.txt") == "гора".encode("cp1251")


def numbered(characters):
    return "".join(f"{n:06}東 " for n in range(characters // 8))


LONG_FILES = {
    "one line": numbered(80_000),
    "long lines among short": f"a\n{numbered(200_000)}\r\nb\r{numbered(70_000)}\nc",
    "short lines": numbered(150_000).replace(" ", " and\n"),
    "a cut within CRLF": "a" * 63_999 + "\r\nb",
    "a cut before a line end": "a" * 64_000 + "\nb",
}


@pytest.mark.parametrize("content", LONG_FILES.values(), ids=LONG_FILES)
def test_following_the_advice_of_a_cut_read_gives_the_whole_file(call, chat, content):
    chat.upload({"long.txt": content})
    arguments, known = {"path": "long.txt"}, ""
    for _ in range(9):
        head, _, rest = call("read_file", **arguments).partition("\n")
        text, _, advice = rest.partition("\nWarnings:\n")
        known += text
        changes = {name: int(n) for name, n in re.findall(r"(offset|column) (\d+)", advice)}
        assert ("cut" in head, "offset" in head) == (bool(changes), "offset" in changes)
        if not changes:
            break
        if "offset" in changes:
            known = "".join(known.splitlines(keepends=True)[: changes["offset"] - 1])
        arguments |= changes
    assert known == content
