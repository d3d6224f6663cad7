"""A workbook's parts. Sheets are streamed, and what is not edited is saved byte for byte."""

import io
import posixpath
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from lxml import etree
from openpyxl.utils.cell import column_index_from_string, get_column_letter, range_boundaries

Element = Any
# A cell's row and column, from 1.
Place = tuple[int, int]

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
CONTENT_TYPES = "[Content_Types].xml"
PRESERVE_SPACE = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_CONVERT = "convert it first, with: soffice --headless --convert-to xlsx --outdir converted FILE"


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, text: str) -> "Area":
        """Read B2, B2:C9, B:C or 2:9."""
        left, top, right, bottom = range_boundaries(text)
        top, bottom = sorted((top or 1, bottom or LAST_ROW))
        left, right = sorted((left or 1, right or LAST_COLUMN))
        return cls(top, left, bottom, right)

    def __str__(self) -> str:
        first, last = name_of((self.top, self.left)), name_of((self.bottom, self.right))
        return first if first == last else f"{first}:{last}"

    def rows(self) -> range:
        return range(self.top, self.bottom + 1)

    def columns(self) -> range:
        return range(self.left, self.right + 1)

    def places(self) -> Iterator[Place]:
        return ((row, column) for row in self.rows() for column in self.columns())

    def holds(self, place: Place) -> bool:
        return place[0] in self.rows() and place[1] in self.columns()


def name_of(place: Place) -> str:
    return f"{get_column_letter(place[1])}{place[0]}"


def is_on(element: Element | None, attribute: str) -> bool:
    return element is not None and element.get(attribute) in ("1", "true")


class Relation(NamedTuple):
    id: str
    kind: str  # such as "worksheet"
    part: str


class Book:
    def __init__(self, path: str | Path) -> None:
        self.path = path
        self._archive = _open_archive(path)
        # Names of parts are the same in any case.
        self._spellings = {name.lower(): name for name in self._archive.namelist()}
        self._replaced: dict[str, bytes | None] = {}
        self._edited: dict[str, Element] = {}
        self.main = next(iter(self.related("", "officeDocument")), "")
        root = self.read(self.main) if self.main.endswith(".xml") else None
        if root is None or etree.QName(root).localname != "workbook":
            raise ValueError(f"{path} is not an xlsx workbook; if it is xlsb or ods, {_CONVERT}")
        # A strict workbook has the same elements in another namespace.
        self.ns = f"{{{etree.QName(root).namespace}}}"
        relations = {relation.id: relation for relation in self.relations(self.main)}
        self.sheets: dict[str, Relation] = {
            sheet.get("name"): relations[relation_id(sheet)]
            for sheet in root.iterfind(f"{self.ns}sheets/{self.ns}sheet")
        }

    def names(self) -> list[str]:
        return self._archive.namelist()

    def open(self, name: str) -> IO[bytes]:
        if (data := self._replaced.get(name)) is not None:
            return io.BytesIO(data)
        if name.lower() not in self._spellings:
            raise ValueError(f"{self.path} is damaged: its part {name} is missing")
        return self._archive.open(self._spellings[name.lower()])

    def read(self, name: str) -> Element:
        """Parse a part to look at it."""
        try:
            return (
                self._edited[name]
                if name in self._edited
                else etree.parse(self.open(name)).getroot()
            )
        except (etree.XMLSyntaxError, zipfile.BadZipFile) as error:
            raise ValueError(f"{self.path} is damaged: {name}: {error}") from None

    def edit(self, name: str) -> Element:
        """Parse a part that is to be written anew."""
        self._edited[name] = self.read(name)
        return self._edited[name]

    def replace(self, name: str, data: bytes) -> None:
        self._replaced[name] = data

    def relations(self, name: str) -> list[Relation]:
        index = _relations_part(name)
        folder = posixpath.dirname(f"/{name}")
        found = []
        for entry in self.read(index) if index.lower() in self._spellings else []:
            part = posixpath.normpath(posixpath.join(folder, entry.get("Target", "")))[1:]
            kind = entry.get("Type", "").rpartition("/")[2]
            found.append(Relation(entry.get("Id"), kind, self._spellings.get(part.lower(), part)))
        return found

    def related(self, name: str, kind: str) -> list[str]:
        return [relation.part for relation in self.relations(name) if relation.kind == kind]

    def worksheets(self) -> dict[str, str]:
        """Return the part of each sheet that has cells, by title."""
        return {title: it.part for title, it in self.sheets.items() if it.kind == "worksheet"}

    def add_part(self, name: str, kind: str, content_type: str, data: bytes) -> None:
        """Add a part beside the main one, which refers to it."""
        part = posixpath.join(posixpath.dirname(self.main), name)
        self.replace(part, data)
        index = self.edit(_relations_part(self.main))
        sheet = next(e for e in index if e.get("Type", "").endswith("/worksheet"))
        relation_type = sheet.get("Type").removesuffix("worksheet") + kind
        etree.SubElement(index, sheet.tag, Id=kind, Type=relation_type, Target=name)
        types = self.edit(CONTENT_TYPES)
        override = etree.QName(etree.QName(types).namespace, "Override")
        etree.SubElement(types, override, PartName=f"/{part}", ContentType=content_type)

    def drop_calculation_chain(self) -> None:
        """Excel rebuilds a missing chain, but calls a file corrupt whose chain is out of date."""
        for part in self.related(self.main, "calcChain"):
            self._replaced[part] = None
            for index in self.edit(_relations_part(self.main)), self.edit(CONTENT_TYPES):
                for entry in index.xpath("*[@*[contains(., 'calcChain')]]"):
                    index.remove(entry)

    def save(self, path: str | Path, compression: int = 6) -> None:
        """Nothing is written to `path` before the whole file is ready."""
        parts = self._replaced | {name: _to_bytes(root) for name, root in self._edited.items()}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=compression) as out:
            for name in dict.fromkeys([*self.names(), *parts]):
                if name not in parts:
                    with self._archive.open(name) as source, out.open(name, "w") as target:
                        shutil.copyfileobj(source, target)
                elif (data := parts[name]) is not None:
                    out.writestr(name, data)
        Path(path).write_bytes(buffer.getbuffer())


class Sheet:
    """One pass over a worksheet, a row at a time. Afterwards `root` has all but the rows."""

    def __init__(self, book: Book, part: str) -> None:
        self._book, self._part, self._ns = book, part, book.ns
        self.root: Element = None

    def rows(self) -> Iterator[tuple[int, Element]]:
        parser = etree.iterparse(self._book.open(self._part), tag=self._ns + "row")
        number = 0
        try:
            for _, row in parser:
                self.root = row.getroottree().getroot()
                number = int(row.get("r", number + 1))
                yield number, row
                row.clear()
                while row.getprevious() is not None:
                    del row.getparent()[0]
        except (etree.XMLSyntaxError, zipfile.BadZipFile) as error:
            raise ValueError(f"{self._book.path} is damaged: {self._part}: {error}") from None
        self.root = parser.root

    def cells(self, row: Element) -> Iterator[tuple[int, Element]]:
        column = 0
        for cell in row.iterchildren(self._ns + "c"):
            column = _stated_column(cell) or column + 1
            yield column, cell

    def column_of(self, cell: Element) -> int:
        """A cell need not state its place."""
        counted = (column for column, other in self.cells(cell.getparent()) if other is cell)
        return _stated_column(cell) or next(counted)

    def find(self, places: Iterable[Place]) -> Iterator[tuple[Place, Element]]:
        """Yield those of these cells that exist."""
        wanted = _by_row(places)
        for number, row in self.rows():
            if number in wanted:
                cells = self._cells_by_column(row, wanted[number])
                yield from (((number, n), cells[n]) for n in wanted[number] if n in cells)

    def _cells_by_column(self, row: Element, columns: list[int]) -> dict[int, Element]:
        """Return at least these. Most rows have no gaps, and then the others need not be read."""
        children = list(row)
        guesses = {column: children[column - 1] for column in columns if column <= len(children)}
        if all(n in guesses and _stated_column(guesses[n]) == n for n in columns):
            return guesses
        return dict(self.cells(row))

    def rewrite(
        self,
        places: Iterable[Place],
        change: Callable[[Place, Element], None],
        finish: Callable[[Element], object] = lambda root: None,
    ) -> None:
        """Give `change` each of these cells, made if need be, and then `finish` the rest."""
        wanted = _by_row(places)
        body = io.BytesIO()
        inherited = None
        for number, row in self._rows_including(wanted):
            if number in wanted:
                for column, cell in self._cells_including(number, row, wanted[number]):
                    change((number, column), cell)
            inherited = inherited or _declarations(self.root)
            start, _, rest = etree.tostring(row, encoding="UTF-8", with_tail=False).partition(b">")
            body.write(inherited.sub(b"", start) + b">" + rest)
        if wanted:
            self._widen_dimension(max(wanted), max(map(max, wanted.values())))
        finish(self.root)
        data = self.root.find(self._ns + "sheetData")
        data[:] = [etree.ProcessingInstruction("rows", "here")]
        head, _, tail = _to_bytes(self.root).partition(b"<?rows here?>")
        self._book.replace(self._part, b"".join((head, body.getbuffer(), tail)))

    def _rows_including(self, numbers: Iterable[int]) -> Iterator[tuple[int, Element]]:
        missing = sorted(numbers, reverse=True)
        for number, row in self.rows():
            while missing and missing[-1] <= number:
                if (earlier := missing.pop()) < number:
                    yield self._new_row(earlier)
            row.set("r", str(number))
            yield number, row
        yield from map(self._new_row, reversed(missing))

    def _new_row(self, number: int) -> tuple[int, Element]:
        return number, self.root.makeelement(self._ns + "row", {"r": str(number)}, self.root.nsmap)

    def _cells_including(
        self, number: int, row: Element, columns: list[int]
    ) -> list[tuple[int, Element]]:
        cells = self._cells_by_column(row, columns)
        if missing := [column for column in columns if column not in cells]:
            cells |= {column: self._new_cell(row, column) for column in missing}
            for column, cell in sorted(cells.items(), reverse=True):
                cell.set("r", name_of((number, column)))
                row.insert(0, cell)
            row.attrib.pop("spans", None)
        return [(column, cells[column]) for column in columns]

    def _new_cell(self, row: Element, column: int) -> Element:
        """It has the style that its row or column gives to empty cells."""
        style = row.get("s")
        for span in self.root.iterfind(f"{self._ns}cols/{self._ns}col"):
            if int(span.get("min")) <= column <= int(span.get("max")):
                style = style or span.get("style")
        return etree.SubElement(row, self._ns + "c", {"s": style} if style else {})

    def _widen_dimension(self, row: int, column: int) -> None:
        """Streaming readers stop at the size that a sheet declares."""
        dimension = self.root.find(self._ns + "dimension")
        if dimension is not None and dimension.get("ref"):
            area = Area.parse(dimension.get("ref"))
            dimension.set("ref", str(Area(1, 1, max(area.bottom, row), max(area.right, column))))


def relation_id(element: Element) -> str:
    return next((str(value) for key, value in element.items() if key.endswith("}id")), "")


def _open_archive(path: str | Path) -> zipfile.ZipFile:
    data = Path(path).read_bytes()
    if data.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise ValueError(f"{path} is protected by a password; decrypt it first, with msoffcrypto")
    if data.startswith(_COMPOUND_FILE):
        raise ValueError(f"{path} is in an older Office format, such as xls; {_CONVERT}")
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        cause = "damaged or cut short" if data.startswith(b"PK") else "not an xlsx workbook"
        raise zipfile.BadZipFile(f"{path} is {cause}; it starts with {data[:20]!r}") from None


def _relations_part(name: str) -> str:
    folder, base = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{base}.rels")


def _stated_column(cell: Element) -> int:
    name = cell.get("r")
    return int(column_index_from_string(name.rstrip("0123456789"))) if name else 0


def _by_row(places: Iterable[Place]) -> dict[int, list[int]]:
    rows: dict[int, list[int]] = {}
    for row, column in places:
        rows.setdefault(row, []).append(column)
    return rows


def _declarations(root: Element) -> re.Pattern[bytes]:
    """Match the root's namespaces, which lxml repeats on a row that it writes alone."""
    names = {f"xmlns:{prefix}" if prefix else "xmlns": uri for prefix, uri in root.nsmap.items()}
    return re.compile("|".join(re.escape(f' {k}="{uri}"') for k, uri in names.items()).encode())


def _to_bytes(root: Element) -> bytes:
    return bytes(etree.tostring(root, encoding="UTF-8", standalone=True))
