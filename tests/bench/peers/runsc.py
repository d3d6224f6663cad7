"""A new gVisor sandbox and a cold Python on the pool's image, timed from spawn to exit.

It is the pool's own runsc on the same platform, and Python has the pool's environment, bytecode
and font cache. Like bubblewrap, the peer is spared the queue and the store, and may use every CPU.
"""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from workloads import Case

from peers import bubblewrap
from support import ROOT


class Runsc:
    def __init__(self, folder: Path, platform: str) -> None:
        self._folder = folder
        self._image = bubblewrap.image_path()
        program = subprocess.check_output([ROOT / "ops/fetch-runsc", "--path"], text=True).strip()
        self._runsc = [program, f"--root={folder}/runsc", f"--platform={platform}"]
        # Writes to the root, such as matplotlib's lock beside its font cache, stay in memory.
        self._runsc += ["--network=none", "--ignore-cgroups", "--overlay2=root:memory"]

    def command(self, case: Case) -> list[str]:
        """Make a new workspace, and return the command that runs the case in it."""
        bundle = Path(tempfile.mkdtemp(prefix="runsc.", dir=self._folder))
        self._workspace = bundle / "workspace"
        self._workspace.mkdir()
        for path, data in case.files.items():
            (self._workspace / path).write_bytes(data)
        variables = bubblewrap.ENVIRONMENT | bubblewrap.PYTHON_ENVIRONMENT
        variables |= bubblewrap.pool_environment()
        description = {
            "ociVersion": "1.0.0",
            "root": {"path": self._image},
            "process": {
                "args": ["python3", "-c", case.code],
                "env": [f"{name}={text}" for name, text in variables.items()],
                "cwd": "/sandbox",
            },
            "mounts": [{"destination": "/sandbox", "type": "bind", "source": str(self._workspace)}],
            "linux": {},
        }
        (bundle / "config.json").write_text(json.dumps(description))
        return [*self._runsc, "run", f"--bundle={bundle}", bundle.name]

    def prepare(self, case: Case) -> None:
        self._command = self.command(case)

    def run(self, case: Case) -> str:
        return bubblewrap.execute(self._command)

    def read(self, path: str) -> bytes:
        return bubblewrap.read_output(self._workspace, path)


@contextlib.contextmanager
def start(folder: Path, platform: str) -> Iterator[Runsc]:
    yield Runsc(folder, platform)
