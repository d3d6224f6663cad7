"""The state of the whole guest, which nothing but the scenarios changes."""

import os
from pathlib import Path

from support import host

CGROUPS = Path("/sys/fs/cgroup")
# Emulation on a busy host is slow enough to lose a lease, or to run out of time.
PATIENT_OPTIONS = [
    "--set=python.preload=false",
    "--set=lease_ms=30000",
    "--set=attempt_grace_ms=120000",
    "--set=limits.timeout_ms=900000",
]


def cgroup_of(pid):
    return CGROUPS / host.cgroups_of(pid)[""].lstrip("/")


def cgroups():
    """Return every cgroup, with the controllers that it hands to its children."""
    return {
        str(file.parent): file.read_text().split()
        for file in CGROUPS.rglob("cgroup.subtree_control")
    }


def mounts():
    return Path("/proc/self/mounts").read_text().splitlines()


def processes():
    """Return the command line and cgroup of every process but the kernel's own."""
    pids = filter(str.isdigit, os.listdir("/proc"))
    return {pid: (line, host.cgroups_of(pid)) for pid in pids if (line := host.command_line(pid))}


def snapshot():
    """Return all that a pool must leave as it found it."""
    return {"cgroups": cgroups(), "mounts": mounts(), "processes": processes()}
