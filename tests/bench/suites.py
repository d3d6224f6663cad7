"""The table of suites: what is measured, against whom, and the targets."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import latency
import policy
import queue_alone
from report import Figures
from workloads import Row

# The pool may take a tenth longer than the peer.
NO_SLOWER = 1 / 1.1
# A decision in the full-sized pool may cost twice as much.
SCALES = {"tenth": 1 / 2}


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
    "queue": Suite(
        about="10,000 jobs that do nothing, through Redis, the scheduler and a stand-in for nodes",
        measure=queue_alone.measure,
        peers=("sandpool", "bullmq"),
        rows=(
            Row("8-slots", 6, {"bullmq": 1}, "eight jobs at a time"),
            Row("64-slots", 6, {"bullmq": 1}, "sixty-four jobs at a time"),
        ),
    ),
    "policy": Suite(
        about="CPU time of a million scheduling decisions, with 1,000 workers and 100,000 waiting "
        "jobs (full) and a tenth of each",
        measure=policy.measure,
        peers=("full", "tenth"),
        rows=(
            Row("one-tenant", 16, SCALES, "one tenant, and a new conversation for each job"),
            Row("many-tenants", 16, SCALES, "a tenant for every ten jobs"),
            Row("long-chats", 16, SCALES, "fifty jobs waiting in each conversation"),
            Row("mixed", 16, SCALES, "100 jobs a tenant, five a conversation, 30% batch"),
        ),
    ),
}
