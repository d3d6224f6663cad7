"""Uploads in parts, as schemas/large-files.md describes them."""

import hashlib
import itertools

from support.client import outcome, unique


class Upload:
    """The jobs that store {path: bytes} in parts of `part_size` bytes."""

    def __init__(self, files, part_size, name=None):
        self.name = name or unique("upload")
        whole = b"".join(files.values())
        starts = list(itertools.accumulate(map(len, files.values())))
        self.parts = [
            {
                "upload": self.name,
                "offset": at,
                "data": whole[at : at + part_size],
                "starts": [s for s in starts if at <= s < min(at + part_size, len(whole))],
            }
            for at in range(0, len(whole), part_size)
        ]
        described = [
            {"path": path, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            for path, data in files.items()
        ]
        self.commit = {"upload": self.name, "files": described}

    def stage(self, chat, count=None, **fields):
        """Send all parts at once, or the first `count`, and insist that they are staged."""
        tickets = [chat.send("upload_part", **part | fields) for part in self.parts[:count]]
        for ticket in tickets:
            assert outcome(ticket.result()) == ("ok", None), ticket.result()
        return self

    def finish(self, chat, **fields):
        return chat.call("upload", **self.commit | fields)

    def staged(self, chat, **fields):
        """Ask how many bytes the pool holds."""
        return chat.call("upload_part", upload=self.name, offset=0, data=b"", **fields)["staged"]


def staged_folders(store, chat):
    """Return the folders in which a conversation's uploads are staged, for any tenant."""
    return sorted(store.glob(f"staging/*/{chat.name} *"))
