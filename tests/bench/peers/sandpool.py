"""`sandpool up` with no option but its folder, reached as a back end reaches it."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import decks
import disk
from wire import Link, Message, Replies
from workloads import Case, WrongAnswer

from support import BUILD, UNDER_GVISOR, Client, Conversation, changes
from support.processes import Daemon


class Sandpool:
    """`client` is for setting up. What is timed goes through a leaner connection."""

    uses_gvisor = UNDER_GVISOR

    def __init__(self, pid: int, socket: Path) -> None:
        self.pid = pid
        self.socket = socket
        self.client = Client(f"unix://{socket}")
        self._link = Link(socket)

    def close(self) -> None:
        self._link.close()
        self.client.close()

    def open(self, case: Case) -> Conversation:
        """Return a new stored conversation that holds the case's files."""
        chat = self.client.conversation()
        if case.files:
            chat.upload(case.files)
        else:
            chat.output("pass")
        return chat

    def prepare(self, case: Case) -> None:
        """Open a conversation, so that the timed job is its second and every output is new."""
        self.prepare_in(self.open(case), case)

    def prepare_in(self, chat: Conversation, case: Case) -> None:
        self._chat = chat
        key = self.client.reply_key(chat.name)
        newest = self.client.redis.xrevrange(key, count=1)
        self._replies = Replies(key, newest[0][0]) if newest else Replies(key)
        self._job = run_job(chat, case)

    def run(self, case: Case) -> str:
        self.result = self._link.call(self._job, self._replies)
        if case.slide and self.result["pages"] != decks.SLIDES:
            raise WrongAnswer(f"the deck has {self.result['pages']} slides")
        return str(self.result.get("stdout", ""))

    def read(self, path: str) -> bytes:
        if self._job["op"] == "view":
            return bytes(self.result["data"])
        if changes(self.result).get(path) != "created":
            raise WrongAnswer(f"the manifest has no new {path}: {self.result['files']}")
        return bytes(self._chat.download(path))


def run_job(chat: Conversation, case: Case) -> Message:
    if case.slide:
        (path,) = case.files
        return dict(chat.job("view", path=path, page=case.slide))
    return dict(chat.job("run", language=case.language, code=case.code))


@contextlib.contextmanager
def start(folder: Path, *options: str) -> Iterator[Sandpool]:
    pool = Path(tempfile.mkdtemp(prefix="pool.", dir=folder), "pool")
    with (
        Daemon([BUILD / "sandpool", "up", "--dir", pool, *options], folder) as daemon,
        contextlib.closing(Sandpool(daemon.pid, pool / "redis.sock")) as peer,
    ):
        yield peer


@contextlib.contextmanager
def start_journalled(folder: Path) -> Iterator[Sandpool]:
    """Its store and its Redis are on ext4 with a journal."""
    with disk.ext4(folder) as mounted, start(mounted) as peer:
        yield peer
