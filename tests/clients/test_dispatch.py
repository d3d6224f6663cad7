"""What models really send to `dispatch`, and whether its advice works, in Python and in Node."""

import io
import json
import re
import zipfile

import pytest
import sandpool

from support.dialogue import dialogue


@pytest.fixture(scope="module", params=["python", "node"])
def send(request, pool):
    if request.param == "node":
        project = request.getfixturevalue("sdk_project")
        with dialogue(["node", "dispatch.mjs", pool.url], cwd=project) as ask:
            yield lambda *call, **options: ask([*call, options])
        return
    with sandpool.Client(pool.url) as client:

        def in_python(name, tool, arguments, live=False, **options):
            chat, output = client.conversation(name), []

            def note(piece):
                output.append([piece.channel, piece.text])
                if piece.text == "cancel me\n":
                    chat.cancel(options["id"])

            on_output = note if live else None
            outcome = chat.dispatch(tool, json.dumps(arguments), on_output=on_output, **options)
            return [outcome.text, outcome.is_error, *([output] if live else [])]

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


def test_only_a_run_with_no_output_and_no_value_is_said_to_be_silent(call):
    assert call("run_code", code="6 * 7") == "Status: ok\nvalue:\n42"
    assert call("run_code", code="answer = 6 * 7") == "Status: ok; nothing was printed"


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


FENCED = [
    "```python\nprint(42)\n```",
    "\n \n```\nprint(42)\n```  \n\n",
    "~~~py\nprint(42)\n~~~~",
    "````` Python3 title=a.py\nprint(42)\n`````",
    "  ```python\n  if True:\n      print(42)\n  ```",
    "\r\n```bash\r\nif true; then\r\n  echo 42\r\nfi\r\n```\r\n",
    "```{sh}\necho 42\n```",
    "````python\nprint(len('''\n```\n''') + 37)\n````",
    "```python\nprint(len('''\n```sh\n```\n''') + 31)\n```",
]


def test_code_that_is_one_fence_runs_in_the_fences_language(call, chat):
    for code in FENCED:
        assert call("run_code", code=code) == "Status: ok\nstdout:\n42", code
    assert "42" in call("run_command", command="```sh\r\necho 42\r\n```")
    assert "42" in call("run_code", language="shell", code="```python\necho $((6 * 7))\n```")
    call("run_code", code="```\necho 42\n```", path="a.sh")
    assert "42" in call("run_code", code="```\n```", path="a.sh")
    assert chat.download("a.sh") == b"echo 42\n"


def test_other_fences_are_left_alone_or_refused(call, send, chat):
    fence = "```sh\r\nls\r\n```"
    call("write_file", path="a.md", text=fence)
    for path, code in {"a.py": f'"""\n{fence}\n"""', "b.py": "~~~1\n"}.items():
        call("run_code", code=code, path=path)
        assert chat.download(path) == code.encode()
    assert chat.download("a.md") == fence.encode()
    for code in (f"{fence}\n{fence}", f"{fence}\nThis lists them.", "```sh\nls", "```ls```"):
        text, is_error = send(chat.name, "run_command", {"command": code})
        assert is_error and "Send the program alone" in text


def test_a_slip_that_can_mean_only_one_thing_works(call, send, chat):
    chat.upload({"a": "x\nx\ny\n", "[b]": ""})
    assert call("read_file", path="a", offset="3", limit=1.0).endswith("]\ny\n")
    assert "+z\n+z" in call("edit_file", path="a", old="x", new="z", all="True")
    assert "42" in call("run_code", language="Python3", code="6 * 7")
    echo = {"language": "sh", "code": 'printf "<%s>" "$@"'}
    for args, printed in [("a", "<a>"), ('["a b", "c"]', "<a b><c>"), ([1, 2.5], "<1><2.5>")]:
        assert call("run_code", **echo, args=args, inputs="[b]").endswith(printed)
    assert "z" in send(chat.name, "read_file", json.dumps({"path": "a"}))[0]


def test_any_other_slip_is_told_what_to_write(send, chat):
    chat.upload({"a": "x"})
    for tool, arguments, advice in [
        ("view_file", {"path": "a", "page": "last"}, "page must be a whole number, such as 2."),
        ("view_file", {"path": "a", "page": 1.5}, "page must be a whole number"),
        ("edit_file", {"path": "a", "old": "x", "new": "", "all": "no"}, "true or false"),
        ("run_command", {"command": ["bash", "-c", "ls"]}, "command must be a string."),
        ("run_code", {"code": "1", "args": "-n 3"}, "args must be a list of strings, such as"),
        ("run_code", {"code": "1", "language": "cobol"}, "it has: python"),
        ("write_file", {"path": "a", "content": "y"}, "content. write_file takes: explain, path"),
    ]:
        text, is_error = send(chat.name, tool, arguments)
        assert is_error and advice in text, text
    text, is_error = send(chat.name, "read_file", {"path": "a", "start_line": 2, "end": None})
    assert not is_error and "These arguments were ignored: start_line. read_file takes" in text


def test_live_output_comes_while_the_program_runs(send, chat):
    call = {"command": "echo cancel me >&2; sleep 25"}
    text, is_error, output = send(chat.name, "run_command", call, live=True, id="live")
    assert (is_error, output) == (True, [["stderr", "cancel me\n"]])
    assert text.startswith("Status: cancelled")
    assert send(chat.name, "list_files", {}, live=True) == ["There are no files.", False, []]
    for arguments in ({"code": 1}, {"path": "none.py"}):
        text, is_error, output = send(chat.name, "run_code", arguments, live=True)
        assert (text.startswith("Status: rejected"), is_error, output) == (True, True, [])


def test_a_follower_gets_the_output_or_learns_that_the_call_was_malformed(send, chat, pool):
    with sandpool.Client(pool.url) as client:
        follower = client.conversation(chat.name)
        send(chat.name, "run_command", {"command": "echo a"}, id="good", stream=True)
        assert [piece.text for piece in follower.job("good")] == ["a\n"]
        for id, call in {
            "a": ("run_command", {}),
            "b": ("dance", {}),
            "c": ("run_code", []),
        }.items():
            job = follower.job(id)
            assert send(chat.name, *call, id=id, stream=True)[1]
            with pytest.raises(sandpool.Rejected, match=r"invalid_job.*malformed_tool_call"):
                job.result()
    assert not send(chat.name, "run_command", {"command": "true"}, id="a")[1]


def test_an_error_of_the_callback_is_not_taken_for_the_calls(chat, pool):
    with sandpool.Client(pool.url) as client, pytest.raises(sandpool.Rejected, match="not_found"):
        mine = client.conversation(chat.name)
        mine.dispatch("run_command", {"command": "echo a"}, on_output=lambda _: mine.read("none"))


def counted(text):
    """How many files the lines of a text name or count."""
    lines = re.findall(r"^- (?:\S*/: (\d+) )?", text.partition("Warnings:")[0], re.MULTILINE)
    return sum(int(count or 1) for count in lines)


@pytest.mark.parametrize("pattern", ["in/{}.pdf", "in/{}/a.pdf", "{}/a.pdf", "in/part.{}"])
def test_hundreds_of_files_are_summed_up_by_folder(call, chat, pattern):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name in [*map(pattern.format, range(300)), "notes.txt"]:
            packed.writestr(name, "")
    chat.upload({"a.zip": archive.getvalue()})
    unpacked = call("run_command", command="unzip -q a.zip")
    assert len(unpacked) < 2000 and counted(unpacked) == 301
    assert "- notes.txt (" in unpacked
    assert len(call("run_command", command="true")) < 2000
    listed = call("list_files")
    assert len(listed) < 200 and counted(listed) == 302
    assert "- notes.txt (0 bytes)" in listed
    if pattern.startswith("in/{}"):
        assert "- in/: 300 .pdf files, such as in/0" in listed


def test_a_call_can_ask_for_other_limits(call, send, chat):
    long = {"command": "seq 3000"}
    text = call("run_command", **long, output_chars="20000", timeout_ms=0, memory_mb=None)
    assert "\n1500\n" in text and "ignored" not in text
    assert "\n1500\n" not in call("run_command", **long, output_chars=-1, timeout_ms="0")
    assert "lowered from 9000 to this pool's 512" in call("run_code", code="1", memory_mb=9000.0)
    text, is_error = send(chat.name, "run_command", long | {"timeout_ms": "2 minutes"})
    assert is_error and "timeout_ms must be a whole number" in text
