"""A store seen as plain files, so that the sweep need not know its layout."""

import collections
import hashlib
import os
import re
import shutil
import stat
import time

import msgpack

TOKEN = re.compile(r"\b[0-9a-f]{24}\b")
# Keys of stored records that only tell when, or by which sending, something was done.
CIRCUMSTANCES = {"time", "sending", "usage", "modified_ns"}
LARGEST_RECORD = 1 << 16
HOUR_NS = 3600 * 10**9


def walk(root, folder=""):
    """Yield (relative path, status) for all beneath a folder, parents first."""
    try:
        with os.scandir(f"{root}/{folder}") as listing:
            names = sorted(item.name for item in listing)
    except FileNotFoundError:
        return
    for name in names:
        path = f"{folder}{name}"
        try:
            status = os.lstat(f"{root}/{path}")
        except FileNotFoundError:
            continue
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            yield from walk(root, f"{path}/")


def _gist(content):
    """Return a file's content as text, without its circumstances if it is a record."""

    def strip(record):
        return {key: value for key, value in record.items() if key not in CIRCUMSTANCES}

    if len(content) > LARGEST_RECORD:
        return hashlib.sha256(content).hexdigest()
    try:
        return repr(msgpack.unpackb(content, object_hook=strip))
    except ValueError:
        return repr(content)


class Disk:
    def __init__(self, root):
        self._root = str(root)
        self._fixtures = {}

    def keep_all_but(self, name):
        """Take all that is here and not called `name` for the store's own, which has no secrets."""
        self._fixtures = {entry[0]: entry for entry in self.snapshot() if name not in entry[0]}

    def _missing_fixtures(self):
        return [e for p, e in self._fixtures.items() if not os.path.lexists(f"{self._root}/{p}")]

    def _entries(self):
        return [entry for entry in walk(self._root) if entry[0] not in self._fixtures]

    def _content(self, path, status):
        try:
            if stat.S_ISLNK(status.st_mode):
                return os.fsencode(os.readlink(f"{self._root}/{path}"))
            if stat.S_ISREG(status.st_mode):
                with open(f"{self._root}/{path}", "rb", buffering=0) as file:
                    return file.read()
        except FileNotFoundError:
            pass
        return b""

    def snapshot(self):
        return [(path, status, self._content(path, status)) for path, status in self._entries()]

    def restore(self, snapshot):
        for path, status in reversed(self._entries()):
            remove = shutil.rmtree if stat.S_ISDIR(status.st_mode) else os.unlink
            remove(f"{self._root}/{path}")
        snapshot = self._missing_fixtures() + snapshot
        for path, status, content in snapshot:
            target = f"{self._root}/{path}"
            if stat.S_ISDIR(status.st_mode):
                os.mkdir(target, stat.S_IMODE(status.st_mode))
            elif stat.S_ISLNK(status.st_mode):
                os.symlink(content, target)
            else:
                with open(target, "wb", buffering=0) as file:
                    file.write(content)
        for path, status, _ in snapshot:
            self._set_time(path, status.st_mtime_ns)

    def _set_time(self, path, time_ns):
        os.utime(f"{self._root}/{path}", ns=(time_ns, time_ns), follow_symlinks=False)

    def age(self, name, hours):
        """Backdate everything that has `name` as a part of its path."""
        for path, _ in self._entries():
            if name in path.split("/"):
                self._set_time(path, time.time_ns() - hours * HOUR_NS)

    def fingerprint(self):
        """Return a value that two stores share if they differ only in random names and moments."""
        now, names = time.time_ns(), {}
        lines = [
            f"{path} {status.st_mode} {int((now - status.st_mtime_ns) / HOUR_NS)} {_gist(content)}"
            for path, status, content in self.snapshot()
        ]
        lines += [f"no {path}" for path, _, _ in self._missing_fixtures()]
        text = "\n".join(sorted(lines, key=lambda line: TOKEN.sub("", line)))
        text = TOKEN.sub(lambda token: names.setdefault(token[0], f"<{len(names)}>"), text)
        return hashlib.sha256(text.encode()).digest()

    def holders(self, marker):
        """Return the paths whose bytes contain a text."""
        return [path for path, _, content in self.snapshot() if marker.encode() in content]

    def random_names(self):
        """Count the blobs, manifests and staged files, which have random names, by their form."""
        return collections.Counter(
            re.sub(r"\d+", "N", TOKEN.sub("*", path))
            for path, _ in self._entries()
            if TOKEN.search(os.path.basename(path))
        )
