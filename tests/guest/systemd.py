"""The host's own systemd, as process 1 of new namespaces, with sandpool installed in /usr/local."""

import signal
import socket
import subprocess
import uuid
from pathlib import Path

import machine

from support import host, wait_until
from support.processes import BUILD, START_S, Daemon

CGROUP = machine.CGROUPS / "systemd"
# The host's own services and generators are hidden: they would change the guest, and take minutes.
BOOT = f"""
    umount /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mount --bind "$0" /usr/local
    for folder in /run /usr/lib/systemd/system-generators \\
        /usr/lib/systemd/system/{{sysinit,multi-user,timers}}.target.wants; do
        mount -t tmpfs -o mode=755 tmpfs "$folder"
    done
    exec env -i container=guest /usr/lib/systemd/systemd --unit=basic.target \\
        --default-standard-output=journal --machine-id={uuid.uuid4().hex}
"""


class Systemd(Daemon):
    def __init__(self, folder):
        assert socket.gethostname() == "guest", "this writes to /etc, so it is only for the guest"
        # Only process 1 enters the cgroup: one that it cannot see would block every controller.
        unshare = ["unshare", "--pid", "--mount-proc", "--kill-child"]
        enter = ["sh", "-ec", f'echo 0 >{CGROUP}/cgroup.procs; exec unshare --cgroup "$@"', "-"]
        installed = BUILD / "guest-install/usr/local"
        super().__init__([*unshare, *enter, "bash", "-ec", BOOT, installed], folder)

    def start(self, wait=True):
        CGROUP.mkdir()
        Path("/etc/machine-id").touch()
        return super().start(wait)

    def stop(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        events = CGROUP / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), "systemd to end", START_S)
        for folder in sorted(CGROUP.rglob("cgroup.procs"), key=lambda path: -len(path.parts)):
            folder.parent.rmdir()

    def run(self, *command):
        """Run a command where systemd is, and return its output."""
        enter = ["nsenter", "--target", host.children(self.pid)[0], "--mount", "--pid"]
        words = [str(word) for word in [*enter, *command]]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def show(self, unit, *names):
        lines = self.run("systemctl", "show", f"--property={','.join(names)}", unit).splitlines()
        return dict(line.split("=", 1) for line in lines)

    def journal(self, unit):
        return self.run("journalctl", "--output=cat", f"--unit={unit}")

    def _is_ready(self):
        assert self.process.poll() is None, "systemd has ended"
        sockets = (Path(f"/proc/{pid}/root/run/systemd/private") for pid in host.children(self.pid))
        return any(path.exists() for path in sockets)
