"""What a Python snippet has that a script has not, and programs that do not compile."""

import pytest

from support import changes, outcome


@pytest.mark.parametrize(
    ("code", "value", "stdout"),
    [
        ("6 * 7", "42", ""),
        ("x = 'Maß 東'\nx  # a comment\n\n", "'Maß 東'", ""),
        ("'only a string'", "'only a string'", ""),
        ("print('a'); [1,\n 2]", "[1, 2]", "a\n"),
        ("0", "0", ""),
        ("1\n2", "2", ""),
        ("print('a')", None, "a\n"),
        ("None", None, ""),
        ("x = 1", None, ""),
        ("if True:\n    1", None, ""),
        ("# nothing", None, ""),
        ("import os\nos.fork() == 0 or os.wait()[1]", "0", ""),
        ("import pandas\npandas.DataFrame({'a': [1]})", "   a\n0  1", ""),
    ],
)
def test_value(chat, code, value, stdout):
    result = chat.run(code)
    assert (result["status"], result.get("value"), result["stdout"]) == ("ok", value, stdout)
    assert result["files"] == []


def test_saved_program_has_no_value(chat):
    assert chat.run("6 * 7", path="a.py").get("value") is None


def test_long_value_keeps_its_start_and_end(chat):
    value = chat.run("'start' + '東' * 1_000_000 + 'end'")["value"]
    assert value.startswith("'start東") and value.endswith("東end'")
    assert len(value) < 8200


def test_failing_repr_is_the_programs_error(chat):
    result = chat.run("class A:\n    def __repr__(self):\n        return 1 / 0\nA()")
    assert (outcome(result), result.get("value")) == (("error", "nonzero_exit"), None)
    assert "line 3, in __repr__" in result["stderr"]
    assert "/opt/sandpool" not in result["stderr"]


def test_error_in_the_last_expression_shows_its_line(chat):
    lines = chat.run("row = {}\nrow['price']")["stderr"].splitlines()
    assert lines[1].endswith('snippet.py", line 2, in <module>')
    assert lines[2] == "    row['price']"
    assert lines[-1] == "KeyError: 'price'"


def test_file_beside_a_snippet_lands_in_the_workspace(chat):
    result = chat.run("import pathlib; (pathlib.Path(__file__).parent / 'out.txt').write_text('x')")
    assert changes(result) == {"out.txt": "created"}


def test_inspect_finds_a_snippets_source(chat):
    code = """
        import inspect
        class A: pass
        def f(): pass
        print(inspect.getsource(A) + inspect.getsource(f), end="")
    """
    assert chat.output(code) == "class A: pass\ndef f(): pass\n"


@pytest.mark.parametrize("path", [None, "broken.py"])
@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("print('never')\nprint(1", "SyntaxError: '(' was never closed"),
        ("print('never')\nreturn 1", "SyntaxError: 'return' outside function"),
        ("print('never')\n  print(1)", "IndentationError: unexpected indent"),
    ],
)
def test_compile_error(chat, code, message, path):
    result = chat.run(code, path=path)
    assert outcome(result) == ("error", "compile_error")
    assert (result["exit_code"], result["stdout"]) == (1, "")
    assert "line 2" in result["stderr"] and message in result["stderr"]
    assert "Traceback" not in result["stderr"]
    assert changes(result) == ({path: "created"} if path else {})


@pytest.mark.parametrize("source", [b"x = 1\0", b"x = '\xf6'", b"(" * 5000])
def test_unreadable_source_is_a_compile_error(chat, source):
    chat.upload({"a.py": source})
    result = chat.call("run", path="a.py")
    assert outcome(result) == ("error", "compile_error")
    assert "Error" in result["stderr"]


@pytest.mark.parametrize("code", ["import broken", "eval('1 +')"])
def test_syntax_error_met_while_running_is_not_a_compile_error(chat, code):
    chat.upload({"broken.py": "def"})
    result = chat.run(code)
    assert outcome(result) == ("error", "nonzero_exit")
    assert "SyntaxError" in result["stderr"]
