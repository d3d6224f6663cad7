"""Runs Debian's unzip so that names from Windows stay intact: unzip.py PLACE WORD...

The words are unzip's own, and the one at PLACE, counted from 1, names the archives. unzip is given
copies in which each name also stands in a Unicode Path field, which it does not recode. Nothing is
decompressed or decrypted for that.
"""

import contextlib
import glob
import struct
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

# The systems that made an entry, as the format numbers them: FAT, HPFS, NTFS twice, and VFAT.
WINDOWS = {0, 6, 10, 11, 14}
UTF8_FLAG = 0x800
ZIP64_FIELD, UNICODE_PATH_FIELD = 0x0001, 0x7075
FIELD_HEADER = struct.Struct("<HH")
UNICODE_PATH_HEADER = struct.Struct("<BI")  # a version, and the checksum of the plain name
LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the sizes of the name and of the fields
CHUNK_BYTES = 1 << 20


def fields_of(entry: zipfile.ZipInfo) -> Iterator[tuple[int, bytes]]:
    rest = entry.extra
    while len(rest) >= FIELD_HEADER.size:
        kind, size = FIELD_HEADER.unpack_from(rest)
        rest = rest[FIELD_HEADER.size :]
        yield kind, rest[:size]
        rest = rest[size:]


def true_name(entry: zipfile.ZipInfo) -> str:
    """Return the name as marked, or else in UTF-8 if it is valid in that, or else in CP850."""
    if entry.flag_bits & UTF8_FLAG:
        return entry.filename
    raw = entry.filename.encode("cp437")
    field = dict(fields_of(entry)).get(UNICODE_PATH_FIELD, b"")
    if field.startswith(UNICODE_PATH_HEADER.pack(1, zlib.crc32(raw))):
        raw = field[UNICODE_PATH_HEADER.size :] or raw
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp850")


def mark_name(entry: zipfile.ZipInfo) -> None:
    entry.filename = true_name(entry)
    name = entry.filename.encode()
    fields = dict(fields_of(entry))
    # zipfile adds this one again where it is needed.
    fields.pop(ZIP64_FIELD, None)
    fields[UNICODE_PATH_FIELD] = UNICODE_PATH_HEADER.pack(1, zlib.crc32(name)) + name
    entry.extra = b"".join(
        FIELD_HEADER.pack(kind, len(data)) + data for kind, data in fields.items()
    )


def copy_entry(entry: zipfile.ZipInfo, end: int, source: BinaryIO, target: BinaryIO) -> None:
    source.seek(entry.header_offset)
    source.seek(sum(LOCAL_HEADER.unpack(source.read(LOCAL_HEADER.size))), 1)
    mark_name(entry)
    entry.header_offset = target.tell()
    target.write(entry.FileHeader())
    while chunk := source.read(max(0, min(CHUNK_BYTES, end - source.tell()))):
        target.write(chunk)


def write_mended(original: Path, copy: Path) -> bool:
    """Write the copy and return True, unless unzip reads the original's names rightly."""
    with original.open("rb") as source, zipfile.ZipFile(source) as archive:
        entries = archive.infolist()
        if all(entry.create_system not in WINDOWS or entry.filename.isascii() for entry in entries):
            return False
        in_order = sorted(entries, key=lambda entry: entry.header_offset)
        ends = [entry.header_offset for entry in in_order[1:]] + [archive.start_dir]
        with copy.open("wb") as target:
            for entry, end in zip(in_order, ends, strict=True):
                copy_entry(entry, end, source, target)
            with zipfile.ZipFile(target, "w") as directory:
                directory.filelist, directory.comment = entries, archive.comment
    return True


def provide(original: Path, copy: Path) -> bool:
    """Return whether the copy is mended. A damaged archive is left for unzip to judge."""
    with contextlib.suppress(zipfile.BadZipFile, NotImplementedError, ValueError, struct.error):
        if write_mended(original, copy):
            return True
    copy.unlink(missing_ok=True)
    copy.symlink_to(original.absolute())
    return False


def find_archives(pattern: str) -> list[Path]:
    """Look where unzip does: at the name, then at its wildcards, then with an extension."""
    for names in [pattern], glob.glob(pattern), [f"{pattern}.zip"], [f"{pattern}.ZIP"]:
        if archives := [Path(name) for name in names if Path(name).is_file()]:
            return archives
    return []


def main() -> int:
    place, words = int(sys.argv[1]), ["/usr/bin/unzip", *sys.argv[2:]]
    with tempfile.TemporaryDirectory(prefix=".unzip-") as folder:
        mended = [provide(path, Path(folder, path.name)) for path in find_archives(words[place])]
        if any(mended):
            words[place] = str(Path(folder, Path(words[place]).name))
        code = subprocess.call(words)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
