"""Prints the differences between the texts of two documents, or saves one document as a PDF."""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CONTEXT_LINES = 3
# Comparing word by word takes quadratic time.
LONGEST_LINE_BY_WORDS = 4000
ONLY_TEXT = "Only the text is compared, and not the layout or the pictures."


def convert(path: Path, form: str) -> Path:
    """`form` is an extension, which the name of one of LibreOffice's filters may follow."""
    if not shutil.which("soffice"):
        sys.exit(f"{path.name} needs LibreOffice, which this pool's image lacks.")
    folder = Path(tempfile.mkdtemp())
    command = ["soffice", "--headless", "--convert-to", form, "--outdir", str(folder), str(path)]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    return next(folder.iterdir(), None) or sys.exit(unreadable(path))


def unreadable(path: Path) -> str:
    return f"{path.name} cannot be opened. It may be corrupt or need a password."


def pdf_lines(pdf: Path) -> list[str]:
    done = subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True)
    if done.returncode:
        sys.exit(unreadable(pdf))
    text = done.stdout.decode(errors="replace")
    if not text.strip():
        sys.exit(f"{pdf.name} holds no text to compare. It may be a scan.")
    return [line.strip() for line in text.splitlines() if line.strip()]


def workbook_lines(path: Path) -> Iterator[str]:
    """One line for each row. A formula is compared as it is written."""
    import openpyxl

    for sheet in openpyxl.load_workbook(path, read_only=True).worksheets:
        yield f"Sheet: {sheet.title}"
        sheet.reset_dimensions()
        for row in sheet.iter_rows(values_only=True):
            cells = ("" if cell is None else str(getattr(cell, "text", cell)) for cell in row)
            yield "\t".join(cells).rstrip("\t")


def lines_of(path: Path) -> list[str]:
    match path.suffix.lower():
        case ".pdf":
            return pdf_lines(path)
        case ".ppt" | ".pptx" | ".odp":
            return pdf_lines(convert(path, "pdf"))
        case ".xlsx":
            return list(workbook_lines(path))
        case ".xls" | ".ods":
            return list(workbook_lines(convert(path, "xlsx")))
        case ".doc" | ".docx" | ".odt" | ".rtf":
            path = convert(path, "txt:Text (encoded):UTF8")
    return path.read_text("utf-8-sig").splitlines()


def read(path: Path) -> list[str]:
    try:
        return lines_of(path)
    except UnicodeDecodeError:
        sys.exit(f"{path.name} is neither a document nor text in UTF-8.")
    except Exception:  # Each library has errors of its own for a corrupt file.
        sys.exit(unreadable(path))


def segments(line: str, other: str | None) -> list[dict[str, Any]]:
    """Cut a changed line into the parts that its counterpart has and those that it lacks."""
    if other is None or len(line) + len(other) > LONGEST_LINE_BY_WORDS:
        return [{"text": line, "changed": False}]
    words, others = (re.findall(r"\w+|\W", text) for text in (line, other))
    steps = difflib.SequenceMatcher(None, words, others, autojunk=False).get_opcodes()
    return [
        {"text": "".join(words[start:end]), "changed": kind != "equal"}
        for kind, start, end, _, _ in steps
        if start < end
    ]


def row(kind: str, old: int | None, new: int | None, line: str, other: str | None) -> Any:
    numbers = {"oldNumber": old, "newNumber": new}
    return {"type": kind, **numbers, "content": line, "segments": segments(line, other)}


def rows(old: list[str], new: list[str], step: tuple[str, int, int, int, int]) -> Iterator[Any]:
    kind, old_start, old_end, new_start, new_end = step
    pairs = dict(zip(range(old_start, old_end), range(new_start, new_end), strict=False))
    if kind == "equal":
        for i, j in pairs.items():
            yield row("context", i + 1, j + 1, old[i], None) | {"revisedContent": new[j]}
        return
    for i in range(old_start, old_end):
        yield row("removed", i + 1, None, old[i], new[pairs[i]] if i in pairs else None)
    for i, j in enumerate(range(new_start, new_end), old_start):
        yield row("added", None, j + 1, new[j], old[i] if i in pairs else None)


def hunks(old: list[str], new: list[str], ignore_whitespace: bool) -> Iterator[dict[str, Any]]:
    def keys(lines: list[str]) -> list[str]:
        return ["".join(line.split()) for line in lines] if ignore_whitespace else lines

    matcher = difflib.SequenceMatcher(None, keys(old), keys(new))
    for steps in matcher.get_grouped_opcodes(CONTEXT_LINES):
        (_, i, _, j, _), (_, _, old_end, _, new_end) = steps[0], steps[-1]
        yield {
            "header": f"@@ -{i + 1},{old_end - i} +{j + 1},{new_end - j} @@",
            "lines": [line for step in steps for line in rows(old, new, step)],
        }


def compare(original: str, revised: str, ignore_whitespace: bool) -> None:
    def describe(path: str) -> dict[str, Any]:
        return {"name": os.path.basename(path), "path": path, "notices": [ONLY_TEXT]}

    found = list(hunks(read(Path(original)), read(Path(revised)), ignore_whitespace))
    kinds = [line["type"] for hunk in found for line in hunk["lines"]]
    answer = {
        "original": describe(original),
        "revised": describe(revised),
        "additions": kinds.count("added"),
        "deletions": kinds.count("removed"),
        "hunks": found,
    }
    print(json.dumps(answer, ensure_ascii=False, separators=(",", ":")))


def preview(path: str, target: str) -> None:
    shutil.move(convert(Path(path), "pdf"), target)


if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    if "target" in request:
        preview(**request)
    else:
        compare(**request)
