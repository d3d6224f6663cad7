"""The table of suites: what is measured, against whom, and the targets."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import latency
from report import Figures
from workloads import Row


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
}
