"""The table of suites: what is measured, against whom, and the targets."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import latency
from report import Figures
from workloads import Row

# The pool may take a tenth longer than the peer.
NO_SLOWER = 1 / 1.1


class Suite(NamedTuple):
    """`peers` are names in peers.PEERS, the pool first. `measure` also gets an empty folder."""

    about: str
    measure: Callable[[Sequence[str], Sequence[Row], Path], list[Figures]]
    peers: tuple[str, ...]
    rows: tuple[Row, ...]


SUITES = {
    "latency": Suite(
        about="one job at a time on an idle pool, from XADD to result",
        measure=latency.measure,
        peers=("sandpool", "bubblewrap"),
        # With a multiple of six samples, each of three programs is run in both orders of the peers.
        rows=(
            Row("print", samples=24, targets={}),
            Row("sum", samples=24, targets={"bubblewrap": 20}),
            Row("xlsx", samples=12, targets={}),
            Row("chart", samples=12, targets={}),
        ),
    ),
    "languages": Suite(
        about="a hello program in each language, compiling included, from XADD to result",
        measure=latency.measure,
        peers=("sandpool", "bubblewrap"),
        rows=(
            Row("python", samples=8, targets={"bubblewrap": NO_SLOWER}),
            Row("shell", samples=24, targets={"bubblewrap": NO_SLOWER}),
            Row("javascript", samples=16, targets={"bubblewrap": NO_SLOWER}),
            Row("java", samples=8, targets={"bubblewrap": NO_SLOWER}),
            Row("cpp", samples=4, targets={"bubblewrap": 2}),
            # With an empty cache, the peer compiles part of the standard library every time.
            Row("go", samples=2, targets={"bubblewrap": 2}),
            Row("ruby", samples=16, targets={"bubblewrap": NO_SLOWER}),
            Row("r", samples=8, targets={"bubblewrap": NO_SLOWER}),
        ),
    ),
}
