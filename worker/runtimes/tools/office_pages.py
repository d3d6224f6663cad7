"""Has LibreOffice save one page of an Office file as a PDF, with the macro in export_page.bas."""

import contextlib
import functools
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from html import escape
from pathlib import Path

import office_files
from refusal import NotViewableError

READY_PROFILE = Path("/usr/local/share/libreoffice/4")
MACRO = Path(__file__).with_name("export_page.bas")
MODULE = """<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" \
script:language="StarBasic">{}</script:module>"""
# Where LibreOffice looks for a pipe, by its user and its name.
PIPE = "/tmp/OSL_PIPE_{}_{}"
CRASHED = "LibreOffice crashed on it, so it is probably corrupt"


class LibreOffice:
    """A LibreOffice that sleeps in the macro until it is asked for a page."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp())
        # It becomes readable when the last process that holds the other end has gone.
        self.ended, held = os.pipe()
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(PIPE.format(os.getuid(), self._folder.name))
            listener.listen()
            self._process = self._start(held)
            os.close(held)
            self._await(listener)
            self._macro, _ = listener.accept()
        self.await_macro()

    def _start(self, held: int) -> subprocess.Popen[bytes]:
        profile = shutil.copytree(READY_PROFILE, self._folder / "profile")
        module = MODULE.format(escape(MACRO.read_text()))
        (profile / "user/basic/Standard/Module1.xba").write_text(module)
        installation = f"-env:UserInstallation={profile.as_uri()}"
        return subprocess.Popen(
            ["soffice", installation, "macro:///Standard.Module1.Main"],
            cwd=self._folder,
            env=os.environ | {"VIEW_PIPE": self._folder.name, "VIEW_FOLDER": str(self._folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[held],
        )

    def _await(self, source: socket.socket) -> None:
        if source.fileno() not in select.select([source.fileno(), self.ended], [], [])[0]:
            raise NotViewableError(CRASHED)

    def await_macro(self) -> None:
        """Wait for its next signal. After a page, that says that it is ready for another."""
        self._await(self._macro)
        with contextlib.suppress(ConnectionError):
            if self._macro.recv(1):
                return
        raise NotViewableError(CRASHED)

    def export_page(self, file: office_files.OfficeFile, page: int) -> tuple[int, Path]:
        """Return the number of pages, and a PDF that exists unless the page is past the end."""
        pdf, answered = self._folder / "page.pdf", self._folder / "answer"
        pdf.unlink(missing_ok=True)
        answered.unlink(missing_ok=True)
        (self._folder / "request").write_text(f"{file.path}\n{page}\n{file.recalculate}\n")
        self._macro.send(b"\0")
        self.await_macro()
        answer = answered.read_text(errors="replace").strip()
        if answer == "unreadable":
            raise NotViewableError(office_files.explain_unreadable(file))
        if not answer.isdigit():
            raise NotViewableError(f"LibreOffice could not render it ({answer})")
        return int(answer), pdf

    def close(self) -> None:
        """Kill it, which is quicker than its own way out. `soffice` is a script that runs it."""
        for pid in children_of(self._process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._process.kill()
        select.select([self.ended], [], [])


def children_of(parent: int) -> list[int]:
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if b"\nPPid:\t%d\n" % parent in Path("/proc", pid, "status").read_bytes():
                children.append(int(pid))
    return children


@functools.cache
def libreoffice() -> LibreOffice:
    """Return this cell's LibreOffice, which the first call starts."""
    if not shutil.which("soffice"):
        raise NotViewableError(
            "it is an Office file, and there is no LibreOffice to render it, because this pool's "
            "image was built without the part office; run a program to read it"
        )
    return LibreOffice()
