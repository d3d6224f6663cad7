"""Searches a folder of the workspace by name and content, and prints one page of the matches."""

import itertools
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = 100
LINES_OF_A_FILE = 3
SEARCHED_BYTES = 16 << 20
SHOWN_BEFORE, SHOWN_IN_ALL = 60, 240


def walk(top: Path, show_hidden: bool) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        if not show_hidden:
            folders[:] = [name for name in folders if not name.startswith(".")]
            files = [name for name in files if not name.startswith(".")]
        yield from (Path(folder, name) for name in folders + files)


def text_of(path: Path) -> str:
    """Return nothing for a folder or a binary file."""
    if path.is_dir():
        return ""
    with path.open("rb") as file:
        head = file.read(8192)
        is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
        if b"\0" in head and not is_utf16:
            return ""
        data = head + file.read(SEARCHED_BYTES - len(head))
    if is_utf16:
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        is_cut = error.end >= len(data) - 3 and len(data) == SEARCHED_BYTES
        return data.decode("utf-8-sig" if is_cut else "cp1252", "replace")


def matching_lines(text: str, pattern: re.Pattern[str]) -> Iterator[dict[str, Any]]:
    end = 0
    while found := pattern.search(text, end):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.end()) + 1 or len(text)
        shown = max(start, found.start() - SHOWN_BEFORE)
        yield {
            "line": text.count("\n", 0, start) + 1,
            "column": found.start() - start + 1,
            "text": text[shown : min(end, shown + SHOWN_IN_ALL)].rstrip(),
        }


def matches(top: Path, query: str, show_hidden: bool) -> Iterator[dict[str, Any]]:
    """Those whose names match come first."""
    pattern = re.compile(re.escape(query), re.IGNORECASE)
    for path in sorted(walk(top, show_hidden), key=lambda p: (not pattern.search(p.name), p)):
        lines = list(itertools.islice(matching_lines(text_of(path), pattern), LINES_OF_A_FILE))
        if (is_named := bool(pattern.search(path.name))) or lines:
            yield {
                "path": str(path),
                "relative_path": str(path.relative_to(top)),
                "name": path.name,
                "type": "directory" if path.is_dir() else "file",
                "name_match": is_named,
                "content_matches": lines,
            }


def main(path: str, query: str, show_hidden: bool, offset: int) -> None:
    if not os.path.isdir(path):
        sys.exit(f"There is no folder {path}.")
    end = offset + PAGE
    page = list(itertools.islice(matches(Path(path), query, show_hidden), offset, end + 1))
    answer = {"results": page[:PAGE], "next_offset": end if page[PAGE:] else None}
    print(json.dumps(answer, ensure_ascii=False))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
