"""Layout that several writers share."""

import json
import re
import textwrap

WIDTH = 100


def one_line(value: object) -> str:
    """Return JSON, which for a string is also a literal of C, Python and TypeScript."""
    return json.dumps(value, ensure_ascii=False)


def plain(markdown: str) -> str:
    """Return the text on one line and without its links."""
    return " ".join(re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", markdown).split())


def wrap(text: str, indent: str = "", width: int = WIDTH) -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def joined(lines: list[str]) -> str:
    return "\n".join(lines).rstrip() + "\n"
