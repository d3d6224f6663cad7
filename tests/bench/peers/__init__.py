"""The table of things that can run a case. Each is opened with a folder for its files."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from workloads import Case

from peers import bubblewrap, jupyter, sandpool


class Peer(Protocol):
    def prepare(self, case: Case) -> None:
        """Make a new workspace that holds the case's files. Not timed."""

    def run(self, case: Case) -> str:
        """Return the program's stdout; raise WrongAnswer if it failed or complained. Timed."""

    def read(self, path: str) -> bytes:
        """Return a file that the run wrote; raise WrongAnswer if it did not. Not timed."""


PEERS: dict[str, Callable[[Path], AbstractContextManager[Peer]]] = {
    "sandpool": sandpool.start,
    "journalled": sandpool.start_journalled,
    "bubblewrap": bubblewrap.start,
    "jupyter": jupyter.start,
}
