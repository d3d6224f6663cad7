"""Turns a snippet's `%` and `!` lines into calls of magics.py, each on the line where it was.

Python's tokenizer reads the snippet meanwhile, and a line is only looked at if a statement could
start there. So a `%` or `!=` in a string, or on a continuation line, stays what it is.
"""

import ast
import contextlib
import re
import tokenize
from importlib.util import decode_source

from _sandpool_notebook import magics

CALL = f"__import__('sys').modules[{magics.__name__!r}].call"
MAGIC_LINE = re.compile(
    r"""(?P<indent>[ \t]*)
        (?P<target>[\w.]+(?:[ \t]*,[ \t]*[\w.]+)*[ \t]*=[ \t]*)?
        (?: (?P<sign>%%?)(?P<name>[^\W\d]\w*)
          | (?P<bang>!!?)(?!=)
          | (?=(?:pip3?|conda)[ \t]+(?:install|list|show|freeze)\b) )
        (?P<rest>.*)""",
    re.VERBOSE,
)


def parse(source: bytes, path: str) -> ast.Module | None:
    """Return None if the source has no magics."""
    try:
        reader = _Reader(decode_source(source), path)
    except (SyntaxError, UnicodeDecodeError):
        return None
    try:
        reader.read()
    except SyntaxError as error:
        # Like the compiler's own, it has no frames to show.
        raise error.with_traceback(None) from None
    if not reader.magic_lines:
        return None
    tree = compile("".join(reader.lines), path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    for node in ast.walk(tree):
        if (original := reader.magic_lines.get(getattr(node, "lineno", 0))) is not None:
            _span_whole_line(node, original)
    return tree


def _span_whole_line(node: ast.AST, line: str) -> None:
    """A traceback shows the line as it was written, in which the call's columns mean nothing."""
    start = len(line) - len(line.lstrip())
    vars(node).update(col_offset=start, end_col_offset=len(line.rstrip().encode()))


class _Reader:
    def __init__(self, text: str, path: str) -> None:
        self.lines: list[str] = re.findall(r".*\n|.+", text)
        self.magic_lines: dict[int, str] = {}  # as they were written, by number
        self._path = path
        self._given = 0
        self._at_statement = True

    def read(self) -> None:
        depth = 0
        # The compiler will report what the tokenizer cannot read, in better words.
        with contextlib.suppress(tokenize.TokenError, IndentationError):
            for token in tokenize.generate_tokens(self._next_line):
                if token.type == tokenize.OP:
                    depth += (token.string in "([{") - (token.string in ")]}")
                elif token.type in (tokenize.NEWLINE, tokenize.NL):
                    self._at_statement = depth <= 0

    def _next_line(self) -> str:
        index = self._given
        if index == len(self.lines):
            return ""
        if self._at_statement and (magic := MAGIC_LINE.match(self.lines[index])):
            self.magic_lines[index + 1] = self.lines[index]
            call = self._translate(magic, index)
            self.lines[index] = f"{magic['indent']}{magic['target'] or ''}{call}\n"
        self._given += 1
        self._at_statement = False
        return self.lines[index]

    def _translate(self, magic: re.Match[str], index: int) -> str:
        rest, end = magic["rest"].strip(), index + 1
        while rest.endswith("\\") and end < len(self.lines):
            rest = f"{rest[:-1]} {self._take(end, end + 1).strip()}"
            end += 1
        if magic["sign"]:
            name = magic["sign"] + magic["name"]
        else:
            name = "%sx" if magic["target"] or magic["bang"] == "!!" else "!"
        if name not in magics.BY_NAME:
            place = (self._path, index + 1, len(magic["indent"]) + 1, self.lines[index])
            raise SyntaxError(magics.refusal(name), place)
        if name in magics.TAKE_THE_REST:
            return f"{CALL}({name!r}, {rest!r}, {self._take(end, len(self.lines))!r})"
        return f"{CALL}({name!r}, {rest!r})"

    def _take(self, start: int, end: int) -> str:
        """Return these lines, and leave them blank."""
        taken = "".join(self.lines[start:end])
        self.lines[start:end] = ["\n"] * (end - start)
        return taken
