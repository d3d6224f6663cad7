"""What the host's /proc and cgroup file system say about processes that a test started."""

import os
from pathlib import Path

FIRST_CELL_UID = 70000


def _read(pid, name):
    """Return a /proc file's text, which is empty once the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def status(pid):
    """Return /proc/PID/status as a dict."""
    fields = (line.partition(":") for line in _read(pid, "status").splitlines())
    return {key: value.strip() for key, _, value in fields}


def command_line(pid):
    return _read(pid, "cmdline").replace("\0", " ").strip()


def descendants(ancestor):
    children = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        children.setdefault(int(status(pid).get("PPid", -1)), []).append(int(pid))
    found = list(children.get(ancestor, []))
    for pid in found:
        found.extend(children.get(pid, []))
    return found


def with_role(ancestor, role):
    """Return the workers or the clerks beneath a node or a pool."""
    wanted = f"sandpool-worker --role {role}"
    return [pid for pid in descendants(ancestor) if wanted in command_line(pid)]
