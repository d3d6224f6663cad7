"""Takes a program out of the Markdown fence that a model put around it."""

import re

from .errors import Rejected

_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})(.*)")
_LANGUAGE = re.compile(r"[ \t{.]*([A-Za-z][A-Za-z0-9+]*)")
_NOT_ONE_FENCE = (
    "The code begins with a Markdown fence, but is not one whole fenced block. "
    "Send the program alone, without fences or prose."
)


def unfence(code: str) -> tuple[str, str | None]:
    """Return the program and the language that its fence names. Other code is left as it is."""
    lines = re.split(r"\r?\n", code.rstrip())
    first = next((i for i, line in enumerate(lines) if line.strip()), 0)
    opening = _FENCE.match(lines[first])
    if not opening:
        return code, None
    indent, marks, info = opening.groups()
    rest = lines[first + 1 :]
    if not _closes_at_the_end(rest, marks):
        if marks.startswith("~"):  # A program can begin with tildes, which are operators.
            return code, None
        raise Rejected("invalid_job", _NOT_ONE_FENCE)
    language = _LANGUAGE.match(info)
    program = "".join(line.removeprefix(indent) + "\n" for line in rest[:-1])
    return program, language[1] if language else None


def _closes_at_the_end(lines: list[str], marks: str) -> bool:
    """A fence within that names a language is taken for part of a text in the program."""
    depth = 1
    for number, line in enumerate(lines, 1):
        fence = _FENCE.match(line)
        if not fence or not fence[2].startswith(marks):
            continue
        info = fence[3].strip()
        if number == len(lines):
            return not info
        if not info:
            depth -= 1
        elif _LANGUAGE.match(info):
            depth += 1
        if not depth:
            return False
    return False
