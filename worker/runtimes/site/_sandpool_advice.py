"""Says what works here, after an error that a habit from another environment has caused."""

import sys

ONLY_IN_SNIPPETS = "{} only in a snippet, which is run without being saved. In a file, use {}."


def advise(error: BaseException) -> None:
    advice = _for_absent_module(error) or _for_absent_command(error) or _for_notebook_habit(error)
    if advice and sys.stderr:
        print(advice, file=sys.stderr)


def _for_absent_module(error: BaseException | None) -> str | None:
    """A library may have put its own ImportError, which recommends pip, in front of Python's."""
    seen = set()
    while isinstance(error, ImportError) and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, ModuleNotFoundError) and error.name:
            if "." in error.name or error.name in sys.modules:
                return None
            from _sandpool_install import inventory

            return inventory.explain_absent_module(error.name)
        error = error.__cause__ or error.__context__
    return None


def _for_absent_command(error: BaseException) -> str | None:
    if not isinstance(error, FileNotFoundError) or _raised_in(error) != "subprocess":
        return None
    from _sandpool_install import inventory

    command = str(error.filename).rpartition("/")[2]
    return inventory.explain_absent([command]) if inventory.substitute(command) else None


def _raised_in(error: BaseException) -> str | None:
    """Return the name of the module whose code raised `error`."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    return traceback.tb_frame.f_globals.get("__name__") if traceback else None


def _for_notebook_habit(error: BaseException) -> str | None:
    if isinstance(error, NameError) and error.name == "display":
        return ONLY_IN_SNIPPETS.format("display() is built in", "print() or IPython.display")
    if isinstance(error, NameError) and error.name == "get_ipython":
        return "There is no IPython shell. In a snippet, write the %magic or !command itself."
    if type(error) is NameError and _raised_in(error) == "__main__":
        if getattr(sys.modules.get("_sandpool_context"), "is_in_use", False):
            return None
        return (
            "Each run starts afresh: only files remain of earlier runs, not variables or imports."
        )
    if not isinstance(error, SyntaxError) or str(error.filename).startswith("/run/job/"):
        return None
    if (error.text or "").lstrip().startswith(("%", "!")) and error.msg == "invalid syntax":
        return ONLY_IN_SNIPPETS.format("Lines that start with % or ! work", "subprocess.run()")
    if error.msg == "'await' outside function":
        return ONLY_IN_SNIPPETS.format("Top-level await works", "asyncio.run()")
    return None
