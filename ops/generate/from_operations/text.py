"""Layout that several writers share."""

import json
import re
import textwrap

WIDTH = 100


def one_line(value: object) -> str:
    """Return JSON, which for a string is also a literal of C, Python and TypeScript."""
    return json.dumps(value, ensure_ascii=False)


def laid_out(value: object, indent: str = "", taken: int = 0) -> str:
    """Return JSON in which whatever fits on its line stays on it."""
    flat, inner = one_line(value), indent + "  "
    if len(indent) + taken + len(flat) < WIDTH or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list):
        items = [inner + laid_out(item, inner) for item in value]
    else:
        items = [
            f"{inner}{one_line(key)}: {laid_out(item, inner, len(key) + 4)}"
            for key, item in value.items()
        ]
    return f"{flat[0]}\n" + ",\n".join(items) + f"\n{indent}{flat[-1]}"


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
