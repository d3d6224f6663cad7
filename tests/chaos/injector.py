"""Builds and runs inject.c, which makes the file calls of a node's workers and clerks fail."""

import contextlib
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

# Where a worker finds a run's files: the cell's /sandbox, in memory or on the worker's disk, and
# the upper layer of its overlay.
CELL_PLACES = ("*/sandbox*", "*.sandbox/*", "*/upper*")


class Call(NamedTuple):
    fate: str
    name: str
    needs_room: bool
    path: str


def build(folder):
    """Compile the injector into a folder, and return the program's path."""
    program, source = Path(folder, "inject"), Path(__file__).with_name("inject.c")
    subprocess.run(["cc", "-O1", "-D_GNU_SOURCE", "-o", program, source, "-lseccomp"], check=True)
    return program


@contextlib.contextmanager
def injected(program, node, **options):
    """Apply inject.c's options to a node. The list that this yields has the calls afterwards."""
    command = [program, str(node.pid)]
    command += [f"place={place}" for place in (f"{node.store}*", *CELL_PLACES)]
    command += [f"{key}={value}" for key, value in options.items() if value is not None]
    calls = []
    with tempfile.TemporaryFile("w+", errors="replace", dir=node.store.parent) as log:
        with subprocess.Popen(command, stdout=log, stderr=subprocess.PIPE, text=True) as process:
            try:
                greeting = process.stderr.readline()
                assert greeting == "ready\n", greeting
                yield calls
            finally:
                process.terminate()
        assert process.returncode == 0, f"the injector exited with {process.returncode}"
        log.seek(0)
        for line in log:
            fate, name, needs_room, path = line.rstrip("\n").split(" ", 3)
            calls.append(Call(fate, name, needs_room == "1", path.removesuffix(" (deleted)")))
