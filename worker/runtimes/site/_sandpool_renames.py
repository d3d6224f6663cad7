"""Lets a file be renamed from one name of the workspace to another.

Each name is a mount of its own, and the kernel renames nothing from one mount to another.
"""

import errno
import os

WORKSPACE = "/sandbox"
NAMES = (WORKSPACE, "/mnt/data", "/home/user")


def paths_to_retry(error: OSError) -> list[str] | None:
    """Return both paths of a failed rename by way of /sandbox, if that is all that it lacked."""
    if error.errno != errno.EXDEV:
        return None
    source, target = _by_way_of_workspace(error.filename), _by_way_of_workspace(error.filename2)
    return [source, target] if source and target else None


def _by_way_of_workspace(path: str | bytes) -> str | None:
    folder, name = os.path.split(os.fsdecode(path).rstrip("/"))
    real = os.path.join(os.path.realpath(folder), name)
    for prefix in NAMES:
        if real.startswith(prefix + "/"):
            return WORKSPACE + real.removeprefix(prefix)
    return None
