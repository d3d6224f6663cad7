"""What a snippet's `%` and `!` lines do. syntax.py turns each into a use of call()."""

import ast
import contextlib
import functools
import getopt
import os
import re
import runpy
import shlex
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from _sandpool_patching import hide_frame

from _sandpool_notebook import at_end

# ${name} is the shell's, and so is $name between single quotes.
FIELD = re.compile(r"\$\$|\{\{|\}\}|\$\{[^{}]*\}|\$(?P<name>\w+)|\{(?P<expression>[^{}]+)\}")
COMMANDS = ("cat", "conda", "cp", "ls", "mamba", "mkdir", "mv", "pip", "rm", "rmdir", "uv")
# These set up a notebook's page or kernel, and a run has neither.
WITHOUT_EFFECT = ("%autoreload", "%config", "%load_ext", "%reload_ext", "%reset", "%%capture")
TIMEIT_REPEATS = 3


class Lines(list[str]):
    """The output of `x = !command`, with the attributes that it has in a notebook."""

    @property
    def n(self) -> str:
        return "\n".join(self)

    @property
    def s(self) -> str:
        return " ".join(self)


def call(name: str, *arguments: str) -> object:
    try:
        return BY_NAME[name](*arguments)
    except BaseException as error:
        while error.__traceback__ and error.__traceback__.tb_frame.f_globals is globals():
            hide_frame(error)
        raise


def refusal(name: str) -> str:
    known = ", ".join(sorted(BY_NAME.keys() - {"!", *WITHOUT_EFFECT}))
    return f"the magic {name} is not available; write plain Python, !command, or one of {known}"


def _shell(command: str) -> None:
    """As in a notebook, a command that fails does not end the snippet."""
    status = subprocess.run(["bash", "-c", _expand(command)]).returncode
    _snippet_frame().f_globals["_exit_code"] = status


def _capture(command: str) -> Lines:
    done = subprocess.run(
        ["bash", "-c", _expand(command)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    _snippet_frame().f_globals["_exit_code"] = done.returncode
    return Lines(done.stdout.decode(errors="replace").splitlines())


def _snippet_frame() -> FrameType:
    frame = sys._getframe()
    while frame.f_globals is globals() and frame.f_back:
        frame = frame.f_back
    return frame


def _expand(text: str) -> str:
    """Fill in {expression} and $name where they use a variable of the snippet's."""
    frame = _snippet_frame()
    variables = frame.f_globals | frame.f_locals

    def fill(field: re.Match[str]) -> str:
        if field["name"] in variables and text.count("'", 0, field.start()) % 2 == 0:
            return str(variables[field["name"]])
        if field["expression"] and _uses(field["expression"], variables):
            return str(eval(f"f'''{field[0]}'''", variables))
        return field[0][0] if field[0] in ("$$", "{{", "}}") and escapes else field[0]

    # JSON and awk programs have doubled closing braces of their own.
    escapes = "{{" in text or "}}" not in text
    return FIELD.sub(fill, text)


def _uses(expression: str, variables: dict[str, Any]) -> bool:
    try:
        tree = ast.parse(f"f'''{{{expression}}}'''", mode="eval")
    except SyntaxError:
        return False
    return any(isinstance(node, ast.Name) and node.id in variables for node in ast.walk(tree))


def _words(text: str) -> list[str]:
    return [os.path.expanduser(word) for word in shlex.split(_expand(text), comments=True)]


def _command(name: str, arguments: str) -> None:
    _shell(f"{name} {arguments}")


def _cd(arguments: str) -> None:
    words = _words(arguments)
    os.chdir(" ".join(word for word in words if word != "-q") or "/sandbox")
    if "-q" not in words:
        print(os.getcwd())


def _env(arguments: str) -> object:
    if not arguments:
        return dict(os.environ)
    name, *value = re.split(r"\s*=\s*|\s+", _expand(arguments), maxsplit=1)
    if not value:
        return os.environ[name]
    os.environ[name] = value[0]
    return None


def _run(arguments: str) -> None:
    namespace, outer = _snippet_frame().f_globals, sys.argv
    sys.argv = [word for word in _words(arguments) if word != "-i"]
    try:
        if not sys.argv:
            raise ValueError("%run needs the name of a Python file")
        made = runpy.run_path(sys.argv[0], namespace, "__main__")
    finally:
        sys.argv = outer
    namespace.update({name: made[name] for name in made if not name.startswith("__")})


def _matplotlib(_backend: str) -> None:
    """A notebook then shows the figures that are open at the end of a cell."""

    def show() -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.show()

    at_end.append(show)


def _compile_here(source: str, frame: FrameType) -> CodeType:
    """Compile a magic's argument as if it stood on the magic's line."""
    source, path = "\n" * (frame.f_lineno - 1) + source, frame.f_code.co_filename
    with contextlib.suppress(SyntaxError):
        return compile(source, path, "eval", dont_inherit=True)
    return compile(source, path, "exec", dont_inherit=True)


def _start_clock() -> Callable[[], None]:
    """Return a function that prints the time since this call."""
    cpu, wall = time.process_time(), time.perf_counter()
    return lambda: print(
        f"CPU times: total: {_duration(time.process_time() - cpu)}\n"
        f"Wall time: {_duration(time.perf_counter() - wall)}"
    )


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.2f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def _time(statement: str) -> object:
    frame = _snippet_frame()
    code = _compile_here(statement, frame)
    report = _start_clock()
    value = eval(code, frame.f_globals, frame.f_locals)
    report()
    return value


def _timeit(arguments: str, body: str = "") -> None:
    """In the form %%timeit, the statement on the first line is the set-up."""
    frame, counts = _snippet_frame(), {}
    while option := re.match(r"-([nr])\s*(\d+)\s*", arguments):
        counts[option[1]], arguments = int(option[2]), arguments[option.end() :]
    statement, setup = (body, arguments) if body else (arguments, "")
    timer = timeit.Timer(statement, setup, globals=frame.f_globals | frame.f_locals)
    loops, repeats = counts.get("n") or timer.autorange()[0], counts.get("r") or TIMEIT_REPEATS
    best = min(timer.repeat(repeats, loops)) / loops
    print(f"{_duration(best)} per loop (best of {repeats} runs, {loops} loops each)")


def _bash(arguments: str, body: str) -> None:
    options, words = getopt.getopt(_words(arguments), "s", ["no-raise-error"])
    # Not through stdin, which the commands may read, nor as an argument, whose size is limited.
    with open(os.memfd_create("script"), "w") as script:
        script.write(body)
        script.flush()
        command = ["bash", f"/dev/fd/{script.fileno()}", *words]
        status = subprocess.run(command, pass_fds=[script.fileno()]).returncode
    if status and ("--no-raise-error", "") not in options:
        raise subprocess.CalledProcessError(status, "%%bash")


def _writefile(arguments: str, body: str) -> None:
    options, paths = getopt.gnu_getopt(_words(arguments), "a", ["append"])
    if len(paths) != 1:
        raise ValueError("%%writefile needs one file name; put a name with spaces in quotes")
    verb = "Appending to" if options else "Overwriting" if os.path.exists(paths[0]) else "Writing"
    with open(paths[0], "a" if options else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") or not body else body + "\n")
    print(verb, paths[0])


# These get the lines that follow as their second argument. After any other, Python goes on.
TAKE_THE_REST: dict[str, Callable[..., object]] = {
    "%%bash": _bash,
    "%%sh": _bash,
    "%%timeit": _timeit,
    "%%writefile": _writefile,
}
BY_NAME: dict[str, Callable[..., object]] = {
    **TAKE_THE_REST,
    **{f"%{name}": functools.partial(_command, name) for name in COMMANDS},
    **dict.fromkeys(WITHOUT_EFFECT, lambda _arguments: None),
    "!": _shell,
    "%cd": _cd,
    "%env": _env,
    "%matplotlib": _matplotlib,
    "%pwd": lambda _arguments: os.getcwd(),
    "%run": _run,
    "%sx": _capture,
    "%time": _time,
    "%%time": lambda _arguments: at_end.append(_start_clock()),
    "%timeit": _timeit,
}
