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


def parent(pid):
    """Return the id of a process's parent, or None once the process has gone."""
    number = status(pid).get("PPid")
    return number and int(number)


def start_time(pid):
    """Return what tells a process from a later one with its id, or None once it has gone."""
    fields = _read(pid, "stat").rpartition(")")[2].split()
    return fields[19] if fields and fields[0] not in "ZX" else None


def has_ended(pid):
    """A command line empties earlier than this, while the process still holds files and locks.

    The first thread also shows as a zombie earlier, while the others are still ending.
    """
    fields = status(pid)
    return fields.get("State", "X")[0] in "ZX" and int(fields.get("Threads", 0)) <= 1


def threads(pid):
    try:
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    except (FileNotFoundError, ProcessLookupError):
        return []


def children(pid):
    """Each thread lists the children that it made."""
    lists = (_read(pid, f"task/{thread}/children") for thread in threads(pid))
    return [int(child) for listed in lists for child in listed.split()]


def descendants(ancestor):
    found = children(ancestor)
    for pid in found:
        found.extend(children(pid))
    return found


def with_role(ancestor, role):
    """Return the workers or the clerks beneath a node or a pool."""
    wanted = f"sandpool-worker --role {role}"
    found = [pid for pid in descendants(ancestor) if wanted in command_line(pid)]
    # A new cell has its worker's command line until it executes the init.
    return [pid for pid in found if parent(pid) not in (None, *found)]


def resident_kb(pid, field="VmRSS"):
    return int(status(pid)[field].split()[0])


def reset_peak_memory(pid):
    """Make VmHWM count from now."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def descriptor_count(pid):
    try:
        return len(os.listdir(f"/proc/{pid}/fd"))
    except (FileNotFoundError, ProcessLookupError):
        return 0


def mount_count(pid, folder):
    """Other tests mount and unmount in their own folders meanwhile, and those do not count."""
    places = [line.split()[4] for line in _read(pid, "mountinfo").splitlines()]
    return sum(
        p.startswith(str(folder)) or not p.startswith(("/tmp/sp-", "/var/tmp/")) for p in places
    )


def cgroups_of(pid):
    """Return a process's cgroups as {controller: path}. The v2 hierarchy's controller is ""."""
    rows = (line.split(":", 2) for line in _read(pid, "cgroup").splitlines())
    return {name: path for _, names, path in rows for name in names.split(",")}


def node_cgroups(name):
    """Return every cgroup folder that belongs to the node of this name."""
    folders = (Path(folder) for folder, _, _ in os.walk("/sys/fs/cgroup"))
    return [folder for folder in folders if f"sandpool-{name}" in folder.parts]
