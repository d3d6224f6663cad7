"""Runs in a cell for `sandpool replay`: compares the file argv[1] with the bytes on stdin.

Prints "same", or the first difference. Each format is taken apart into named pieces that leave out
time stamps. Exits with 1, having printed the reason, if there is no telling.
"""

# ruff: noqa: E402
import sys

# The workspace comes first on the path, and may have a zipfile.py of its own.
sys.path[:] = [folder for folder in sys.path if folder not in ("", ".", "/sandbox")]

import gzip
import hashlib
import io
import itertools
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

Pieces = Iterator[tuple[str, str | bytes]]

MAX_DEPTH = 4
LEAD, EXCERPT = 30, 80
PROPERTY_PARTS = ("docProps/core.xml", "docProps/app.xml", "meta.xml")
STAMP_TAGS = {"created", "modified", "lastPrinted", "creation-date", "date"}
WRITER_TAGS = {"Application", "AppVersion", "generator"}
PDF_STAMPS = {"creationDate", "modDate", "producer", "creator", "format"}


class LockedError(Exception):
    """The content is encrypted."""


def canonical(data: bytes, without: set[str]) -> str:
    """Return XML in one spelling, with the elements of these local names left out."""
    names = {element.tag for element in ElementTree.fromstring(data).iter()} if without else set()
    dropped = [name for name in names if name.rpartition("}")[2] in without]
    return ElementTree.canonicalize(from_file=io.BytesIO(data), exclude_tags=dropped)


def member(name: str, data: bytes, depth: int) -> Pieces:
    for part, content in pieces(name, data, depth + 1):
        yield f"{name}: {part}" if part else name, content


def zip_pieces(data: bytes, depth: int) -> Pieces:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
        names = [entry.filename for entry in entries]
        is_document = "[Content_Types].xml" in names or "mimetype" in names
        yield "the list of members", " ".join(names)
        yield "the comment", archive.comment
        for name, entry in zip(names, entries, strict=True):
            if entry.flag_bits & 1:
                raise LockedError
            content = archive.read(entry)
            if is_document and content and name.endswith((".xml", ".rels")):
                without = STAMP_TAGS | WRITER_TAGS if name in PROPERTY_PARTS else set()
                yield name, canonical(content, without)
            else:
                yield from member(name, content, depth)


def tar_pieces(data: bytes, depth: int) -> Pieces:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        entries = sorted(archive, key=lambda entry: entry.name)
        yield "the list of members", " ".join(entry.name for entry in entries)
        for entry in entries:
            yield (
                f"{entry.name}: type, mode and link",
                f"{entry.type!r} {entry.mode:o} {entry.linkname}",
            )
            if entry.isfile() and (file := archive.extractfile(entry)):
                yield from member(entry.name, file.read(), depth)


def gzip_pieces(data: bytes, depth: int) -> Pieces:
    yield from pieces("", gzip.decompress(data), depth + 1)


def pdf_pieces(data: bytes, depth: int) -> Pieces:
    import pymupdf

    pymupdf.TOOLS.mupdf_display_errors(False)
    with pymupdf.open(stream=data, filetype="pdf") as document:
        if document.needs_pass:
            raise LockedError
        yield "the number of pages", str(document.page_count)
        properties = {k: v for k, v in document.metadata.items() if k not in PDF_STAMPS}
        yield "the properties", repr(properties)
        yield "the outline", repr(document.get_toc())
        for number, page in enumerate(document, 1):
            links = [(link.get("uri"), link.get("page")) for link in page.get_links()]
            fields = [(field.field_name, field.field_value) for field in page.widgets()]
            notes = [note.info["content"] for note in page.annots()]
            yield f"the text of page {number}", page.get_text()
            yield f"the links, fields and notes of page {number}", repr((links, fields, notes))
            yield f"the look of page {number}", page.get_pixmap().digest
        for name in sorted(document.embfile_names()):
            yield from member(name, document.embfile_get(name), depth)


def png_pieces(data: bytes, _depth: int) -> Pieces:
    from PIL import Image, ImageSequence

    with Image.open(io.BytesIO(data)) as image:
        yield "the size", str(image.size)
        for frame in ImageSequence.Iterator(image):
            exact = frame if frame.mode.startswith("I") else frame.convert("RGBA")
            yield "the picture", hashlib.sha256(exact.tobytes()).digest()


def svg_pieces(data: bytes, _depth: int) -> Pieces:
    """Ids are numbered in order of appearance, since matplotlib makes them up at random."""
    ids: dict[str, int] = {}

    def renumber(match: re.Match[str]) -> str:
        return f"{match[1]}{ids.setdefault(match[2], len(ids))}"

    yield "", re.sub(r'( id="|href="#|url\(#)([\w.-]+)', renumber, canonical(data, {"metadata"}))


SIGNATURES: list[tuple[int, bytes, Callable[[bytes, int], Pieces]]] = [
    (0, b"PK\x03\x04", zip_pieces),
    (0, b"%PDF-", pdf_pieces),
    (0, b"\x1f\x8b", gzip_pieces),
    (0, b"\x89PNG", png_pieces),
    (257, b"ustar", tar_pieces),
]


def pieces(name: str, data: bytes, depth: int) -> Pieces:
    readers = [read for offset, magic, read in SIGNATURES if data.startswith(magic, offset)]
    if name.lower().endswith(".svg"):
        readers.append(svg_pieces)
    if readers and depth < MAX_DEPTH:
        yield from readers[0](data, depth)
    else:
        yield "", data


def contrast(old: str | bytes, new: str | bytes) -> str:
    try:
        old, new = (text if isinstance(text, str) else text.decode() for text in (old, new))
    except UnicodeDecodeError:
        return "differs"
    unequal = (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    start = max(0, next(unequal, min(len(old), len(new))) - LEAD)
    return f"was {old[start : start + EXCERPT]!r}, is {new[start : start + EXCERPT]!r}"


def first_difference(name: str, old: bytes, new: bytes) -> str:
    pairs = itertools.zip_longest(pieces(name, old, 0), pieces(name, new, 0), fillvalue=("", b""))
    for (old_part, old_content), (new_part, new_content) in pairs:
        if old_part != new_part:
            return f"has other parts, from {old_part or new_part!r} on"
        if old_content != new_content:
            return f"{ascii(old_part)[1:-1]} {contrast(old_content, new_content)}".lstrip()
    return "same"


def main() -> None:
    name = sys.argv[1]
    with open(name, "rb") as file:
        old, new = file.read(), sys.stdin.buffer.read()
    try:
        print(first_difference(name, old, new), end="")
    except LockedError:
        print("it is encrypted", end="")
        sys.exit(1)
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        print(f"has other bytes, and a version is unreadable ({type(error).__name__})", end="")


if __name__ == "__main__":
    main()
