"""A snippet does what a notebook's cell does: display, await, and `%` and `!` lines."""

import re

import pytest

from support import changes, outcome

# A name, the snippet, and its stdout.
MAGICS = [
    ("a command", "!echo one | tr o O\nprint('two')", "One\ntwo\n"),
    ("a command that fails", "!exit 3\nprint(_exit_code)", "3\n"),
    ("captured", "x = !printf 'a\\nb\\n'\nprint(x, x.s)", "['a', 'b'] a b\n"),
    ("indented", "for n in (1, 2):\n    !echo {n * 2} $n\n    %pwd\nprint(n)", "2 1\n4 2\n2\n"),
    ("in a function", "def f(word):\n\t!echo {word!r}\nf('a  b')", "a  b\n"),
    (
        "the shell's own braces",
        """n = 1\n!echo a b | awk '{print $2}'; echo {1..2} ${USER} '$n' '{"a": {"b": 1}}'""",
        'b\n1 2 sandbox $n {"a": {"b": 1}}\n',
    ),
    ("quotes that Python could not read", "!echo it\\'s \\(\n!echo '\"\"\"'", 'it\'s (\n"""\n'),
    ("continued", "!echo a \\\n  b\nprint('c')", "a b\nc\n"),
    ("Windows line ends", "# note\r\n!echo Maß\r\nprint('b')\r\n", "Maß\nb\n"),
    ("cd", "!mkdir '/tmp/a b'\n%cd '/tmp/a b'\n!pwd", "/tmp/a b\n/tmp/a b\n"),
    ("env", "%env A=b c\n!echo $A", "b c\n"),
    ("bash", "# note\n%%bash\ncat\nfor n in 1 2; do\n  echo $n's'\ndone", "1s\n2s\n"),
    ("set-up", "%load_ext autoreload\n%autoreload 2\n%matplotlib inline\nprint(1)", "1\n"),
    (
        "Python that looks like magic",
        "!true\na = (7\n% 4)\nb = 7 \\\n%a\nc = [1\n\n# (\n!= 2]\nd = '''\n%time\n!ls'''\n"
        "print(a, b, c, repr(d))",
        "3 1 [True] '\\n%time\\n!ls'\n",
    ),
]

# A snippet, its faulty line's number, and the end of its stderr.
FAULTS = [
    ("%matplotlib inline\n!true \\\n  a\nx = !true\n1 / 0", 5, "ZeroDivisionError: .*"),
    ("%%time\nx = 1\nx['a']", 3, "TypeError: .*"),
    ("x = 1\n%time x['a']", 2, "TypeError: .*"),
    ("x = 1\n%cd absent", 2, "FileNotFoundError: .*'absent'"),
    ("%%bash\nexit 3", 1, ".*'%%bash' returned non-zero exit status 3."),
    ("import asyncio\nawait asyncio.sleep(0)\n{}['a']", 3, "KeyError: 'a'"),
]


@pytest.mark.parametrize(("code", "stdout"), [pytest.param(*r, id=name) for name, *r in MAGICS])
def test_magic(chat, code, stdout):
    result = chat.call("run", language="python", code=code)
    assert (result["status"], result["stdout"], result["stderr"]) == ("ok", stdout, "")


def test_timing_keeps_variables_and_the_value(chat):
    code = "%%time\n%time x = 6\ny = %time x + 1\n%timeit -n 2 -r1 x\n%time x * y"
    result = chat.run(code)
    assert result["value"] == "42"
    assert len(re.findall(r"^Wall time: [\d.]+ .?s$", result["stdout"], re.MULTILINE)) == 4
    assert "per loop (best of 1 runs, 2 loops each)" in result["stdout"]


def test_writefile_then_run(chat):
    body = "import sys\ntotal = '''\n!ls\n%d''' % int(sys.argv[1])"
    assert chat.output(f"%%writefile 'a b.py'\n{body}") == "Writing a b.py\n"
    chat.output("%%writefile -a 'a b.py'\nprint(__name__)\n")
    assert chat.download("a b.py").decode() == f"{body}\nprint(__name__)\n"
    assert chat.output("%run 'a b.py' 7\nprint(repr(total))") == "__main__\n'\\n!ls\\n7'\n"


@pytest.mark.parametrize(("code", "number", "ending"), FAULTS)
def test_traceback_shows_the_line_as_written(chat, code, number, ending):
    result = chat.run(code)
    lines = result["stderr"].splitlines()
    assert outcome(result) == ("error", "nonzero_exit")
    assert lines[1] == f'  File "/run/job/snippet.py", line {number}, in <module>'
    assert lines[2].strip() == code.splitlines()[number - 1]
    assert re.fullmatch(ending, lines[-1])
    assert "/opt/sandpool" not in result["stderr"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("print('never')\n%sql select 1", "the magic %sql is not available; write plain Python"),
        ("print('never')\n%%R\nx <- 1", "the magic %%R is not available"),
        ("!echo never\nprint(1", "'(' was never closed"),
    ],
)
def test_what_cannot_run_is_a_compile_error(chat, code, message):
    result = chat.run(code)
    assert (outcome(result), result["stdout"]) == (("error", "compile_error"), "")
    assert "line 2" in result["stderr"] and message in result["stderr"]
    assert "Traceback" not in result["stderr"]


def test_await_at_the_top_level_beside_asyncio_run(chat):
    code = """
        import asyncio
        async def double(n):
            await asyncio.sleep(0)
            return 2 * n
        task = asyncio.create_task(double(1))
        print(asyncio.run(double(2)), await task)
        async with asyncio.timeout(60):
            child = await asyncio.create_subprocess_exec("echo", "child")
            await child.wait()
        await asyncio.gather(double(3), double(4))
    """
    result = chat.run(code)
    assert (result["stdout"], result["value"], result["stderr"]) == ("4 2\nchild\n", "[6, 8]", "")
    assert chat.run("import asyncio\nawait asyncio.sleep(0)\nexit(3)")["exit_code"] == 3


def test_spawned_process_loads_a_snippet_with_magics(chat):
    code = """
        %matplotlib inline
        import multiprocessing
        def square(x):
            return x * x
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(square, [3]))
    """
    assert chat.output(code) == "[9]\n"


def test_inline_shows_the_figures_left_open(chat):
    code = "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);"
    assert changes(chat.run(code)) == {"figure_1.png": "created"}


def test_variable_of_an_earlier_run_is_explained(chat):
    *_, message, advice = chat.run("print(df)")["stderr"].splitlines()
    assert message == "NameError: name 'df' is not defined"
    assert advice.startswith("Each run starts afresh")


def test_display_is_built_in_and_loads_nothing(chat):
    code = """
        import pandas, sys
        table = pandas.DataFrame({"a": [1.5]})
        display(table, "text")
        display(table.style.format("{:.2f} €"))
        print({"IPython", "pillow_heif", "_sandpool_notebook.magics"} & sys.modules.keys())
    """
    assert chat.output(code) == "     a\n0  1.5\n'text'\n\ta\n0\t1.50 €\nset()\n"


def test_display_from_ipython(chat):
    code = """
        from IPython.display import HTML, SVG, Image, Markdown, clear_output, display
        import PIL.Image
        for path in ("kept.png", "/tmp/left.jpg"):
            PIL.Image.new("RGB", (2, 2)).save(path)
        clear_output(wait=True)
        display(HTML("<b>a</b>"), Markdown("# b"), 3)
        display({"text/plain": "raw"}, raw=True)
        display(Image("kept.png"), Image(filename="/tmp/left.jpg"))
        display(Image(open("kept.png", "rb").read()), SVG("<svg/>"))
        Markdown("last")
    """
    result = chat.run(code)
    assert (result["stdout"], result["stderr"]) == ("<b>a</b>\n# b\n3\nraw\nkept.png\n", "")
    assert result["value"] == "last"
    assert sorted(changes(result)) == ["figure_1.jpg", "figure_2.png", "figure_3.svg", "kept.png"]
    assert chat.download("figure_2.png") == chat.download("kept.png")


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("!ls", "SyntaxError: invalid syntax"),
        ("%matplotlib inline", "SyntaxError: invalid syntax"),
        ("await x", "SyntaxError: 'await' outside function"),
        ("display(1)", "NameError: name 'display' is not defined"),
    ],
)
def test_saved_program_stays_plain_python_and_is_told_so(chat, code, error):
    *_, message, advice = chat.run(code, path="a.py")["stderr"].splitlines()
    assert message == error
    assert "only in a snippet" in advice
