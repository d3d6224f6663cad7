"""Recognises an Office file by its content, and makes the copy that LibreOffice is to open.

LibreOffice shows what it cannot parse as plain text, or only in part, so files are checked here.
"""

import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from refusal import NotViewableError

ENCRYPTED = "it is encrypted and needs a password"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
SIGNATURE = re.compile(
    rb"PK\x03\x04|\xd0\xcf\x11\xe0|\s*\{\\rtf|(\xef\xbb\xbf)?<\?xml[^>]*>\s*<office:document\s"
)
# A file's extension, by a stream of a compound file or by the folder of a package's main part.
STREAMS = {"WordDocument": "doc", "Workbook": "xls", "Book": "xls", "PowerPoint Document": "ppt"}
FOLDERS = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}
OPEN_DOCUMENT = re.compile(rb"vnd\.oasis\.opendocument\.(text|spreadsheet|presentation|graphics)")
OPEN_DOCUMENTS = {b"text": "odt", b"spreadsheet": "ods", b"presentation": "odp", b"graphics": "odg"}
CONTENT_PART = re.compile(r"(word|xl|ppt)/.*\.xml|(content|styles)\.xml")
# Where LibreOffice would show something else than Office: the parts, a pattern, its replacement.
CORRECTIONS = [
    # PowerPoint shrinks text to fit only while it is typed, and records by how much. LibreOffice
    # shrinks it on opening, which would hide that it runs off the slide.
    (r"ppt/slide\w+/[^/]+\.xml", rb"<a:normAutofit\s*/>", b"<a:noAutofit/>"),
    # openpyxl gives no size to the chart of a chart sheet, which Excel fits to the window.
    (
        r"xl/drawings/[^/]+\.xml",
        rb'(?<=<absoluteAnchor><pos x="0" y="0"/>)<ext cx="0" cy="0"/>',
        b'<ext cx="9000000" cy="6000000"/>',
    ),
]
SLIDE = re.compile(r"ppt/slides/([^/]+\.xml)")
MASTER_RELATIONS = re.compile(r"ppt/slideMasters/_rels/[^/]+")
LAYOUT_RELATION = re.compile(
    rb'<Relationship\s[^<>]*\bTarget="(?:\.\.|/ppt)/slideLayouts/(\w+\.xml)"[^<>]*/>'
)


class OfficeFile(NamedTuple):
    path: Path
    # Whether its stored results are not to be trusted, as Excel would not.
    recalculate: bool = False


def prepare(source: str, head: bytes, folder: Path) -> OfficeFile:
    if head.startswith(b"PK"):
        try:
            with zipfile.ZipFile(source) as package:
                return prepare_package(package, folder)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise NotViewableError(
                f"it is an Office file or an archive that is corrupt or cut short ({error})"
            ) from None
    if head.startswith(COMPOUND_FILE):
        extension = compound_extension(source)
    elif head.lstrip().startswith(b"{"):
        extension = "rtf"
    else:
        extension = "f" + open_document_extension(head)
    return OfficeFile(Path(shutil.copyfile(source, folder / f"file.{extension}")))


def compound_extension(source: str) -> str:
    import olefile

    try:
        with olefile.OleFileIO(source) as file:
            streams = {path[0].lower() for path in file.listdir()}
    except (OSError, ValueError) as error:
        raise NotViewableError(
            f"it is an Office file that is corrupt or cut short ({error})"
        ) from None
    if "encryptedpackage" in streams:
        raise NotViewableError(f"{ENCRYPTED}; with that, msoffcrypto can save a plain copy")
    for stream, extension in STREAMS.items():
        if stream.lower() in streams:
            return extension
    if "__properties_version1.0" in streams:
        raise NotViewableError("it is an Outlook message; read it with extract_msg")
    raise NotViewableError("it is a Microsoft file, but holds no document, workbook or slides")


def open_document_extension(declaration: bytes) -> str:
    if not (kind := OPEN_DOCUMENT.search(declaration)):
        raise NotViewableError("it is an OpenDocument file without pages, slides or sheets")
    return OPEN_DOCUMENTS[kind[1]]


def package_extension(package: zipfile.ZipFile) -> str:
    names = set(package.namelist())
    if any(entry.flag_bits & 1 for entry in package.infolist()):
        raise NotViewableError(ENCRYPTED)
    if {"mimetype", "META-INF/manifest.xml"} <= names:
        if b":encryption-data" in package.read("META-INF/manifest.xml"):
            raise NotViewableError(ENCRYPTED)
        return open_document_extension(package.read("mimetype"))
    if "xl/workbook.bin" in names:
        return "xlsb"
    folders = {name.partition("/")[0] for name in names}
    for folder, extension in FOLDERS.items():
        if folder in folders and "[Content_Types].xml" in names:
            return extension
    raise NotViewableError(
        "it is a zip archive, not a document, a workbook or a deck; unpack it with a program"
    )


def prepare_package(package: zipfile.ZipFile, folder: Path) -> OfficeFile:
    extension = package_extension(package)
    for name in filter(CONTENT_PART.fullmatch, package.namelist()):
        try:
            expat.ParserCreate().ParseFile(package.open(name))
        except expat.ExpatError as error:
            raise NotViewableError(
                f"it is corrupt: its part {name} has bad XML ({error})"
            ) from None
    # LibreOffice would make up a blank slide.
    if extension == "pptx" and not any(n.startswith("ppt/slides/") for n in package.namelist()):
        raise NotViewableError("the deck has no slides")
    path = folder / f"file.{extension}"
    copy_with_corrections(package, path)
    workbook = package.read("xl/workbook.xml") if "xl/workbook.xml" in package.namelist() else b""
    return OfficeFile(path, bool(re.search(rb'fullCalcOnLoad="(1|true)"', workbook)))


def without_unused_layouts(package: zipfile.ZipFile) -> dict[str, bytes]:
    """Return the relations of a deck's masters, less the layouts that no slide has.

    LibreOffice builds a whole master for each layout, which takes longer than a slide does.
    """
    names = set(package.namelist())
    masters = {name: package.read(name) for name in filter(MASTER_RELATIONS.fullmatch, names)}
    if not masters:
        return {}
    offered = set(LAYOUT_RELATION.findall(b"".join(masters.values())))
    layouts = {
        name: set(LAYOUT_RELATION.findall(package.read(name)))
        for name in names - masters.keys()
        if name.endswith(".rels")
    }
    for slide in filter(None, map(SLIDE.fullmatch, names)):
        # Its layout is written in an unusual way, or LibreOffice will choose one for it.
        if not offered & layouts.get(f"ppt/slides/_rels/{slide[1]}.rels", set()):
            return {}
    used = set().union(*layouts.values())
    if offered <= used:
        return {}
    return {
        name: LAYOUT_RELATION.sub(lambda found: found[0] if found[1] in used else b"", relations)
        for name, relations in masters.items()
    }


def copy_with_corrections(package: zipfile.ZipFile, path: Path) -> None:
    corrected = {
        name: re.sub(pattern, replacement, package.read(name))
        for parts, pattern, replacement in CORRECTIONS
        for name in package.namelist()
        if re.fullmatch(parts, name) and re.search(pattern, package.read(name))
    }
    corrected |= without_unused_layouts(package)
    if not corrected:
        shutil.copyfile(str(package.filename), path)
        return
    with zipfile.ZipFile(path, "w") as copy:
        for name in dict.fromkeys(package.namelist()):
            if name in corrected:
                copy.writestr(name, corrected[name])
                continue
            # A film may be larger than the memory. Its size decides the form of its entry.
            entry = zipfile.ZipInfo(name)
            entry.file_size = package.getinfo(name).file_size
            with package.open(name) as source, copy.open(entry, "w") as target:
                shutil.copyfileobj(source, target)


def explain_unreadable(file: OfficeFile) -> str:
    """Say why LibreOffice did not open it. Only now, because it does open some encrypted files."""
    if file.path.suffix[1:] in STREAMS.values():
        import msoffcrypto

        with file.path.open("rb") as content:
            if msoffcrypto.OfficeFile(content).is_encrypted():
                return f"{ENCRYPTED}; with that, msoffcrypto can save a plain copy"
    return f"it is a corrupt {file.path.suffix[1:]} file, which LibreOffice cannot open"
