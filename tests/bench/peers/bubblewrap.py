"""bubblewrap and a cold interpreter on the pool's image, timed from spawn to exit.

It has the pool's environment, bytecode and font cache. It is spared the rest of the pool's work:
no queue, cgroup, seccomp filter or manifest, and nothing is synced to disk.
"""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from workloads import Case, WrongAnswer

from support import ROOT

FONT_CACHE = "/var/cache/matplotlib"
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "MPLCONFIGDIR": FONT_CACHE,
}


def environment() -> dict[str, str]:
    lines = (ROOT / "worker/runtimes/environment").read_text().splitlines()
    return ENVIRONMENT | dict(line.split("=", 1) for line in lines if line and line[0] != "#")


def sandbox_options(image: str) -> list[str]:
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--ro-bind", image, "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    # matplotlib ignores a cache in a read-only folder. The files themselves stay read-only, so that
    # scanning the fonts again would end in a warning, which fails the benchmark.
    options += ["--tmpfs", FONT_CACHE]
    for file in Path(image + FONT_CACHE).iterdir():
        options += ["--ro-bind", str(file), f"{FONT_CACHE}/{file.name}"]
    for key, value in environment().items():
        options += ["--setenv", key, value]
    return options


class Bubblewrap:
    def __init__(self, folder: Path, image: str) -> None:
        self._folder = folder
        self._options = ["--clearenv", *sandbox_options(image)]

    def prepare(self, case: Case) -> None:
        self._workspace = Path(tempfile.mkdtemp(prefix="bubblewrap.", dir=self._folder))
        for path, data in case.files.items():
            (self._workspace / path).write_bytes(data)

    def run(self, case: Case) -> str:
        command = ["bwrap", *self._options, "--bind", str(self._workspace), "/sandbox"]
        command += ["--chdir", "/sandbox", "python3", "-c", case.code]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode or done.stderr:
            raise WrongAnswer(f"exit status {done.returncode}\n{done.stderr}")
        return done.stdout

    def read(self, path: str) -> bytes:
        try:
            return (self._workspace / path).read_bytes()
        except FileNotFoundError:
            raise WrongAnswer(f"{path} was not written") from None


@contextlib.contextmanager
def start(folder: Path) -> Iterator[Bubblewrap]:
    image = subprocess.check_output([ROOT / "ops/image/build", "--path"], text=True).strip()
    yield Bubblewrap(folder, image)
