"""The guest kernel's NFS server, and mounts of it that behave as those of separate hosts."""

import contextlib
import os
import subprocess
from pathlib import Path

from support import wait_until

CONTROL = Path("/proc/fs/nfsd")
ANONYMOUS = 65534
EXPORT_OPTIONS = "rw,sync,root_squash,no_subtree_check,fsid=0"
# Attributes are cached for an hour, so that no test passes because a cache has timed out.
MOUNT_OPTIONS = "vers=4.2,hard,nosharecache,actimeo=3600"


def _program(name):
    folder = Path(os.environ["NFS_PROGRAMS"])
    loader = folder / "lib/ld-linux-x86-64.so.2"
    return [loader, "--library-path", folder / "lib", folder / name]


@contextlib.contextmanager
def server(export):
    """Serve a new folder, which belongs to the user that root is squashed to."""
    export.mkdir(mode=0o700)
    os.chown(export, ANONYMOUS, ANONYMOUS)
    Path("/var/lib/nfs/v4recovery").mkdir(parents=True, exist_ok=True)
    Path("/var/lib/nfs/etab").touch()
    subprocess.run(["/boot/modprobe", "--all", "nfsd", "nfsv4"], check=True)
    subprocess.run(["mount", "-t", "nfsd", "nfsd", CONTROL], check=True)
    subprocess.run(
        [*_program("exportfs"), "-i", "-o", EXPORT_OPTIONS, f"127.0.0.0/8:{export}"], check=True
    )
    with subprocess.Popen(
        [*_program("rpc.mountd"), "--foreground", "-N", "2", "-N", "3"]
    ) as mountd:
        try:
            (CONTROL / "versions").write_text("-2 -3 +4\n")
            (CONTROL / "nfsv4gracetime").write_text("10\n")
            (CONTROL / "portlist").write_text("tcp 2049\n")
            (CONTROL / "threads").write_text("4\n")
            yield
        finally:
            (CONTROL / "threads").write_text("0\n")
            mountd.terminate()
    subprocess.run(["umount", CONTROL], check=True)


@contextlib.contextmanager
def mounted(folder, number):
    """Mount the export as host `number`.

    A host name and a server address of its own make it a client of its own. The server would not
    otherwise recall its delegations when the other mount changes a file.
    """
    folder.mkdir(parents=True)
    address = f"127.0.0.{number}"
    options = f"{MOUNT_OPTIONS},addr={address},clientaddr=127.0.0.1"
    rename = f'echo host{number} >/proc/sys/kernel/hostname && exec "$@"'
    mount = ["mount", "--internal-only", "-t", "nfs4", "-o", options, f"{address}:/", folder]
    subprocess.run(["unshare", "--uts", "sh", "-c", rename, "-", *mount], check=True, timeout=120)
    try:
        yield
    finally:
        wait_until(lambda: subprocess.call(["umount", "-i", folder]) == 0, "the mount to be free")


def client_count():
    return len(os.listdir(CONTROL / "clients"))
