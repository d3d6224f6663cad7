"""Opens, saves and converts Office files in the formats that python-docx and python-pptx refuse."""

import io
import os
import shutil
import subprocess
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

FilePath = str | os.PathLike[str]

_TYPES = "[Content_Types].xml"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_UTF16_MARKS = b"\xff\xfe", b"\xfe\xff"
# Many programs export HTML under the name .doc, and for HTML LibreOffice picks no filter itself.
_FILTERS = {".docx": ":MS Word 2007 XML"}
_STANDARD = "application/vnd.openxmlformats-officedocument."


@dataclass(frozen=True)
class Family:
    """The formats of one application, which differ only in the type of their main part."""

    suffix: str
    content_types: dict[str, str]
    converted: tuple[str, ...]

    def suffix_of(self, package: bytes) -> str | None:
        """Return the format of a file, or None if the library cannot read it in any case."""
        if not package.startswith(b"PK"):
            return None
        with zipfile.ZipFile(io.BytesIO(package)) as archive:
            if not {_TYPES, "_rels/.rels"} <= set(archive.namelist()):
                return None
            if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):  # Strict Open XML
                return None
            types = archive.read(_TYPES)
        return next(
            (key for key, kind in self.content_types.items() if kind.encode() in types), None
        )

    def retyped(self, package: bytes, suffix: str) -> bytes:
        present = self.suffix_of(package) or suffix
        if present == suffix:
            return package
        old, new = (self.content_types[key].encode() for key in (present, suffix))
        result = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(package)) as source, zipfile.ZipFile(result, "w") as target:
            for member in source.infolist():
                data = source.read(member)
                target.writestr(
                    member, data.replace(old, new) if member.filename == _TYPES else data
                )
        return result.getvalue()


DOCUMENTS = Family(
    ".docx",
    {
        ".docx": f"{_STANDARD}wordprocessingml.document.main+xml",
        ".dotx": f"{_STANDARD}wordprocessingml.template.main+xml",
        ".docm": "application/vnd.ms-word.document.macroEnabled.main+xml",
        ".dotm": "application/vnd.ms-word.template.macroEnabledTemplate.main+xml",
    },
    (".doc", ".odt", ".rtf", ".pdf"),
)
DECKS = Family(
    ".pptx",
    {
        ".pptx": f"{_STANDARD}presentationml.presentation.main+xml",
        ".potx": f"{_STANDARD}presentationml.template.main+xml",
        ".ppsx": f"{_STANDARD}presentationml.slideshow.main+xml",
        ".pptm": "application/vnd.ms-powerpoint.presentation.macroEnabled.main+xml",
        ".potm": "application/vnd.ms-powerpoint.template.macroEnabled.main+xml",
        ".ppsm": "application/vnd.ms-powerpoint.slideshow.macroEnabled.main+xml",
    },
    (".ppt", ".odp", ".pdf"),
)


def convert(source: FilePath, target: FilePath, password: str | None = None) -> None:
    """Convert an Office file with LibreOffice, to the format that the target's name ends in."""
    if not Path(target).suffix:
        raise ValueError(f"the target needs an ending that names its format, as in {target}.pdf")
    data = _converted(_readable(source, password), Path(source), Path(target).suffix.lower())
    Path(target).write_bytes(data)


def load(path: FilePath, family: Family, password: str | None) -> IO[bytes]:
    """Return a file in the family's plain format. Its content says what it is, not its name."""
    data = _readable(path, password)
    # LibreOffice would take any other bytes for plain text.
    if b"\0" in data[:4096] and not data.startswith((b"PK", _COMPOUND_FILE, *_UTF16_MARKS)):
        raise ValueError(f"{path} is damaged, or not an Office file")
    if family.suffix_of(data) is None:
        data = _converted(data, Path(path), family.suffix)
    return io.BytesIO(family.retyped(data, family.suffix))


def save(write: Callable[[Any], None], part: Any, target: Any, family: Family) -> None:
    """Save in the format that the target's name ends in. A stream gets the plain format."""
    suffix = Path(target).suffix.lower() if isinstance(target, str | os.PathLike) else ""
    if not (suffix in family.content_types and suffix.endswith("m")):
        _drop_macros(part)
    if suffix == family.suffix or suffix not in (*family.content_types, *family.converted):
        write(os.fspath(target) if isinstance(target, os.PathLike) else target)
        return
    write(plain := io.BytesIO())
    if suffix in family.converted:
        data = _converted(plain.getvalue(), Path(target).with_suffix(family.suffix), suffix)
    else:
        data = family.retyped(plain.getvalue(), suffix)
    Path(target).write_bytes(data)


def _drop_macros(part: Any) -> None:
    """Office refuses a file that holds macros under a name that promises none."""
    for key, relation in list(part.rels.items()):
        if relation.reltype.endswith(("/vbaProject", "/keyMapCustomizations")):
            part.rels.pop(key)
        if relation.reltype.endswith("/vbaProject"):
            warnings.warn("the macros are left out; only .docm or .pptm keeps them", stacklevel=4)


def _readable(path: FilePath, password: str | None) -> bytes:
    """Return a file's bytes, decrypted, or say why no Office program could read them."""
    data = Path(path).read_bytes()
    if not data:
        raise ValueError(f"{path} is empty")
    if data.startswith(b"%PDF"):
        raise ValueError(f"{path} is a PDF; read it with page_texts, of the pdf skill")
    if data.startswith(b"PK"):
        _check_archive(path, data)
    return _decrypted(path, data, password) if data.startswith(_COMPOUND_FILE) else data


def _check_archive(path: FilePath, data: bytes) -> None:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile as error:
        raise ValueError(f"{path} is damaged or cut short; ask for it again") from error
    manifest = "META-INF/manifest.xml"
    if manifest in archive.namelist() and b"encryption-data" in archive.read(manifest):
        raise ValueError(
            f"{path} is an OpenDocument file with a password, which cannot be opened here; "
            "ask for a copy without one"
        )


def _decrypted(path: FilePath, data: bytes, password: str | None) -> bytes:
    import msoffcrypto  # Only old and protected files need these slow imports.
    import olefile

    try:
        if olefile.OleFileIO(io.BytesIO(data)).exists("__properties_version1.0"):
            raise ValueError(f"{path} is an Outlook message; use extract_msg.openMsg(path)")
        file = msoffcrypto.OfficeFile(io.BytesIO(data))
        is_encrypted = file.is_encrypted()
    except OSError as error:
        raise ValueError(f"{path} is damaged or cut short; ask for it again") from error
    except msoffcrypto.exceptions.FileFormatError:  # LibreOffice knows more of the old formats.
        return data
    if not is_encrypted:
        return data
    if password is None:
        raise ValueError(f"{path} is protected; ask for its password, and pass password=...")
    try:
        file.load_key(password=password)
        file.decrypt(plain := io.BytesIO())
    except msoffcrypto.exceptions.InvalidKeyError as error:
        raise ValueError(f"the password of {path} is wrong") from error
    return plain.getvalue()


def _converted(data: bytes, source: Path, suffix: str) -> bytes:
    """LibreOffice ends with status 0 when it fails, so only its output shows success."""
    if not shutil.which("soffice"):
        raise RuntimeError(
            f"converting {source} needs LibreOffice, "
            "and this pool's image was built without the part office"
        )
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as output:
        copy = Path(folder, source.name)
        copy.write_bytes(data)
        wanted = suffix[1:] + _FILTERS.get(suffix, "")
        command = ["soffice", "--headless", "--convert-to", wanted, "--outdir", output]
        ended = subprocess.run([*command, copy], capture_output=True, text=True, errors="replace")
        for result in Path(output).iterdir():
            return result.read_bytes()
    raise ValueError(
        f"LibreOffice cannot convert {source} to {suffix}: it is damaged, or another kind of file "
        f"({ended.stderr.strip() or f'status {ended.returncode}'})"
    )
