"""Has LibreOffice save one page of an Office file as a PDF, with the macro in export_page.bas."""

import os
import shutil
import subprocess
from html import escape
from pathlib import Path

import office_files
from refusal import NotViewableError

READY_PROFILE = Path("/usr/local/share/libreoffice/4")
MACRO = Path(__file__).with_name("export_page.bas")
MODULE = """<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" \
script:language="StarBasic">{}</script:module>"""


def export_page(source: str, head: bytes, page: int, folder: Path) -> tuple[int, Path]:
    """Return the number of pages, and a PDF that exists unless the page is past the end."""
    file = office_files.prepare(source, head, folder)
    if not shutil.which("soffice"):
        raise NotViewableError(
            "it is an Office file, and there is no LibreOffice to render it, because this pool's "
            "image was built without the part office; run a program to read it"
        )
    profile = shutil.copytree(READY_PROFILE, folder / "profile")
    module = MODULE.format(escape(MACRO.read_text()))
    (profile / "user/basic/Standard/Module1.xba").write_text(module)
    request = {
        "VIEW_FILE": str(file.path),
        "VIEW_PAGE": str(page),
        "VIEW_RECALCULATE": "yes" if file.recalculate else "",
        "VIEW_FOLDER": str(folder),
    }
    subprocess.run(
        ["soffice", f"-env:UserInstallation={profile.as_uri()}", "macro:///Standard.Module1.Main"],
        env=os.environ | request,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )
    if not (folder / "answer").exists():
        raise NotViewableError("LibreOffice crashed on it, so it is probably corrupt")
    answer = (folder / "answer").read_text(errors="replace").strip()
    if answer == "unreadable":
        raise NotViewableError(office_files.explain_unreadable(file))
    if not answer.isdigit():
        raise NotViewableError(f"LibreOffice could not render it ({answer})")
    return int(answer), folder / "page.pdf"
