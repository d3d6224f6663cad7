"""Makes the forms of Office files that no library here writes."""

import io
import re
import struct
import zipfile

from support.skills import parts

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def patched(package, changes=None, added=None):
    """Apply {part: (pattern, replacement)} to a package, and add {part: data}."""
    files = parts(io.BytesIO(package))
    for name, (pattern, replacement) in (changes or {}).items():
        files[name], count = re.subn(pattern, replacement, files[name])
        assert count, f"{name} has no {pattern}"
    return zipped(files | (added or {}))


def with_main_type(package, content_type):
    """Turn a file into its macro, template or show form."""
    change = rb'[^"]+\.main\+xml', f"application/vnd.{content_type}.main+xml".encode()
    return patched(package, {"[Content_Types].xml": change})


def as_strict(workbook):
    transitional = rb"schemas\.openxmlformats\.org/(spreadsheetml|officeDocument|drawingml)/2006"
    files = parts(io.BytesIO(workbook)).items()
    return zipped({n: re.sub(transitional, rb"purl.oclc.org/ooxml/\1", data) for n, data in files})


def encryption(source, target, password):
    """Return a program for the sandbox that protects a file with a password."""
    return (
        "from msoffcrypto.format.ooxml import OOXMLFile\n"
        f"with open({source!r}, 'rb') as source, open({target!r}, 'wb') as target:\n"
        f"    OOXMLFile(source).encrypt({password!r}, target)"
    )


def xlsb(number):
    """A binary workbook with one number in it."""

    def records(*pairs):
        return b"".join(
            bytes([kind] if kind < 0x80 else [kind, 1]) + bytes([len(data)]) + data
            for kind, data in pairs
        )

    def text(string):
        return struct.pack("<I", len(string)) + string.encode("utf-16-le")

    def relation(kind, target):
        entry = f'<Relationship Id="rId1" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{PACKAGE}/relationships">{entry}</Relationships>'

    sheet = struct.pack("<II", 0, 1) + text("rId1") + text("Sheet1")
    cells = (
        (0, bytes(8) + struct.pack("<H", 300) + bytes(7)),
        (5, struct.pack("<IId", 0, 0, number)),
    )
    main = "application/vnd.ms-excel.sheet.binary.macroEnabled.main"
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">'
            f'<Default Extension="bin" ContentType="{main}"/></Types>',
            "_rels/.rels": relation("officeDocument", "xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": relation("worksheet", "worksheets/sheet1.bin"),
            "xl/workbook.bin": records(
                (0x83, b""), (0x8F, b""), (0x9C, sheet), (0x90, b""), (0x84, b"")
            ),
            "xl/worksheets/sheet1.bin": records(
                (0x81, b""), (0x94, bytes(16)), (0x91, b""), *cells, (0x92, b""), (0x82, b"")
            ),
        }
    )
