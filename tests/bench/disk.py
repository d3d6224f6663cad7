"""ext4 with a journal, on a loop device, for a machine whose own file system has none.

The device's file is written out in full and opened for direct I/O. So a write reaches the real disk
when it would have without the device, and nothing is cached twice or allocated on the way. A flush
of the device is an fsync of that file, which flushes the real disk. `sync_costs` shows what the
detour adds.
"""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

POOL_MB = 1024
PROBE_MB = 64


def _run(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True).strip()


@contextlib.contextmanager
def ext4(folder: Path, megabytes: int = POOL_MB, *, journal: bool = True) -> Iterator[Path]:
    """Yield a new file system with the default options, mounted beneath `folder`."""
    home = Path(tempfile.mkdtemp(prefix="ext4.", dir=folder))
    sparse, file, mounted = home / "sparse", home / "disk", home / "mount"
    options = ["-q", "-T", "default", "-E", "lazy_itable_init=0,lazy_journal_init=0"]
    options += ["-O", "has_journal" if journal else "^has_journal"]
    _run("mkfs.ext4", *options, sparse, f"{megabytes}m")
    _run("dd", f"if={sparse}", f"of={file}", "bs=4M", "oflag=direct", "conv=fsync", "status=none")
    mounted.mkdir()
    device = _run("losetup", "--find", "--show", "--direct-io=on", file)
    try:
        _run("mount", device, mounted)
    finally:
        # The kernel puts this off until the file system is unmounted.
        _run("losetup", "--detach", device)
    try:
        yield mounted
    finally:
        _run("umount", mounted)
        file.unlink()


def _sync_ms(folder: Path) -> float:
    file, _ = tempfile.mkstemp(dir=folder)
    start = time.perf_counter()
    os.write(file, bytes(4096))
    os.fsync(file)
    elapsed = time.perf_counter() - start
    os.close(file)
    return elapsed * 1000


def sync_costs(folder: Path, samples: int) -> dict[str, list[float]]:
    """Return the milliseconds to write and sync a new file of 4 KB, by where it is."""
    with ext4(folder, PROBE_MB, journal=False) as bare, ext4(folder, PROBE_MB) as journalled:
        places = {
            "the machine's file system": folder,
            "a loop device, no journal": bare,
            "a loop device, with a journal": journalled,
        }
        turns = [{name: _sync_ms(place) for name, place in places.items()} for _ in range(samples)]
    return {name: [turn[name] for turn in turns] for name in places}
