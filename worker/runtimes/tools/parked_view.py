"""Does all that view.py can do for an Office file before there is one, and then waits for it.

It starts LibreOffice, and shows it the files in rehearsal/, which loads the filters and the fonts.
It is given the request that a warm interpreter would get; see worker/cell/confinement/protocol.h.
"""

import os
import select
import sys
import tempfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import office_files
import office_pages
import view

CONTROL = 3
PARKED = b"P"
MAX_REQUEST = 128 * 1024
SAMPLES = Path(__file__).with_name("rehearsal")
SAMPLE_SIDE = 500
FLAT = "{http://schemas.microsoft.com/office/2006/xmlPackage}"
RELATIONS = "http://schemas.openxmlformats.org/package/2006/relationships"
TYPES = '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">{}</Types>'


def pack(sample: Path, path: Path) -> None:
    """Turn Flat OPC, which has all the parts of an Office file in one text, into the usual zip."""
    # LibreOffice does not know relations that have a prefix.
    ElementTree.register_namespace("", RELATIONS)
    types = []
    with zipfile.ZipFile(path, "w") as package:
        for part in ElementTree.parse(sample).getroot():
            name, kind = part.attrib[f"{FLAT}name"], part.attrib[f"{FLAT}contentType"]
            types.append(f'<Override PartName="{name}" ContentType="{kind}"/>')
            package.writestr(name[1:], ElementTree.tostring(part[0][0]))
        package.writestr("[Content_Types].xml", TYPES.format("".join(types)))


def rehearse(sample: Path) -> None:
    libreoffice = office_pages.libreoffice()
    with tempfile.TemporaryDirectory() as folder:
        pack(sample, packed := Path(folder, "packed"))
        _, pdf = libreoffice.export_page(office_files.prepare(str(packed), b"PK", Path(folder)), 1)
        libreoffice.await_macro()
    if image := view.render_document(str(pdf), "pdf", 1, SAMPLE_SIDE).image:
        view.encode(image, photographic=False)


def await_request() -> list[str]:
    """Return the arguments for view.py. If LibreOffice ends first, so does this cell."""
    # With this, the worker knows that the rehearsal has taken some of the run's memory.
    (view.ANSWER / "rehearsed").write_text("1")
    os.write(CONTROL, PARKED)
    if select.select([CONTROL, office_pages.libreoffice().ended], [], [])[0] != [CONTROL]:
        sys.exit("LibreOffice ended while it was parked")
    if not (request := os.read(CONTROL, MAX_REQUEST)):
        sys.exit()
    os.close(CONTROL)
    _kind, _tool, *arguments = os.fsdecode(request).split("\0")[:-1]
    return arguments


def main() -> None:
    for sample in sorted(SAMPLES.iterdir()):
        rehearse(sample)
    arguments = await_request()
    # The workspace may have been mounted over the folder in which this process began.
    os.chdir("/sandbox")
    view.main(arguments)
    os._exit(0)


if __name__ == "__main__":
    main()
