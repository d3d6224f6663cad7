"""The table of suites: what is measured, against whom, and the targets."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import contexts
import gateway
import growth
import gvisor
import large
import latency
import memory
import policy
import queue_alone
import store_costs
import throughput
from report import Figures, Reading
from workloads import Row

# The pool may take a tenth longer than the peer.
NO_SLOWER = 1 / 1.1
# A decision in the full-sized pool may cost twice as much.
SCALES = {"tenth": 1 / 2}


class Suite(NamedTuple):
    """`peers` are names in peers.PEERS, the pool first. `measure` also gets an empty folder."""

    about: str
    measure: Callable[[Sequence[str], Sequence[Row], Path], Iterable[Figures | Reading]]
    peers: tuple[str, ...]
    rows: tuple[Row, ...]


def beside_jupyter(name: str, to_bubblewrap: float) -> Row:
    targets = {"bubblewrap": to_bubblewrap, "jupyter": 1}
    return Row(name, 100, targets, fewer={"bubblewrap": 10, "journalled": 25}, varied=True)


def beside_cold_start(name: str, least: float, journalled: int = 15) -> Row:
    fewer = {"journalled": journalled}
    return Row(name, 100, {"bubblewrap": least}, without=("jupyter",), fewer=fewer, varied=True)


SUITES = {
    "latency": Suite(
        about="one job at a time on an idle machine, from XADD to result",
        measure=latency.measure,
        peers=("sandpool", "bubblewrap", "journalled", "jupyter"),
        rows=(
            Row(latency.SYNC_ROW, 100, {}, "a synced file, here and on the journalled pool's disk"),
            beside_jupyter("print", to_bubblewrap=4),
            beside_jupyter("sum", to_bubblewrap=35),
            beside_jupyter("xlsx", to_bubblewrap=22),
            beside_jupyter("chart", to_bubblewrap=9),
            beside_jupyter("docx", to_bubblewrap=5),
            beside_jupyter("pptx", to_bubblewrap=5),
            beside_jupyter("pdf", to_bubblewrap=5),
            Row("script", 3, {}, without=("jupyter", "journalled")),
            Row("heredoc", 3, {}, without=("jupyter", "journalled")),
            beside_cold_start("pipeline", 12, journalled=25),
            beside_cold_start("javascript", 6),
            beside_cold_start("sheetjs", 6),
            beside_cold_start("statistics", 15),
            beside_cold_start("deck", 3, journalled=5),
        ),
    ),
    "throughput": Suite(
        about="jobs per second on every CPU; a sample is a window of 0.15 s, ten to a round",
        measure=throughput.measure,
        peers=("sandpool", "bubblewrap"),
        rows=(Row("sum", 100, {"bubblewrap": 22}), Row("print", 100, {"bubblewrap": 3})),
    ),
    "arrivals": Suite(
        about="latency at half of the pool's saturated rate; a sample is a round to find that rate",
        measure=throughput.measure_arrivals,
        peers=("sandpool",),
        rows=(Row("sum", 4, {}), Row("print", 4, {})),
    ),
    "memory": Suite(
        about="what an idle, warm pool takes, with its Redis",
        measure=memory.measure,
        peers=("sandpool",),
        rows=(
            Row("worker", 1, {}, "proportional set size; a sample is a pool of each size"),
            Row("conversation", 1000, {}, "memory for each idle one; a sample is a conversation"),
            Row("cpu", 10, {}, "CPU time; a sample is a second"),
        ),
    ),
    "gvisor": Suite(
        about="isolation=gvisor beside a cold runsc on the same image",
        measure=gvisor.measure,
        peers=("sandpool", "runsc"),
        rows=(
            Row("print", samples=3, targets={}),
            Row("sum", samples=9, targets={"runsc": 40}),
            Row("throughput", 1, {}, "the sum on every CPU; a sample is a round of 10 s"),
            Row("memory", 1, {}, "proportional set size when idle"),
        ),
    ),
    "growth": Suite(
        about="a run that touches little, in a small workspace or store and in a large one",
        measure=growth.measure,
        peers=("sandpool",),
        rows=(
            Row("workspace", 30, {}, "5 and 50 MB in ten files"),
            Row("files", 30, {}, "3 and 3,000 files of 1 KB"),
            Row("one_change", 30, {}, "the same, and the run appends to one of them"),
            Row("history", 30, {}, "500 and 5,000 journal entries"),
            Row("conversations", 30, {}, "1,000 and 10,000 stored conversations"),
        ),
    ),
    "store": Suite(
        about="operations on a large store, each beside the least that it could cost",
        measure=store_costs.measure,
        peers=("sandpool",),
        rows=(
            Row("long-names", 3, {}, "an upload of 2,000 files with names of 244 bytes"),
            Row("listing", 50, {}, "a tenant's one conversation, alone and beside 10,000 others"),
            Row("purge", 3, {}, "one file of 1,990 from 1,100 revisions, beside copying them all"),
        ),
    ),
    "large": Suite(
        about="a CSV goes up, is aggregated and copied by runs, and comes down; a sample is a MB",
        measure=large.measure,
        peers=("sandpool",),
        rows=(
            Row("command", 1024, {}, "with `sandpool upload` and `sandpool download`"),
            Row("python", 1024, {}, "with the Python client"),
            Row("node", 1024, {}, "with the Node client"),
        ),
    ),
    "gateway": Suite(
        about="what HTTP adds to the same run through Redis, and the gateway's memory",
        measure=gateway.measure,
        peers=("sandpool",),
        rows=(
            Row("print", 60, {}),
            Row("sum", 60, {}),
            Row("streams", 1000, {}, "event streams that are open at once; a sample is a stream"),
            Row("file", 1024, {}, "one file in and out, byte for byte; a sample is a MB"),
        ),
    ),
    "contexts": Suite(
        about="what keeping a frame in a context adds to a run, beside a kernel that holds it",
        measure=contexts.measure,
        peers=("sandpool", "jupyter"),
        rows=(
            Row("small", 30, {}, "5,000 rows of a date, a text and two numbers"),
            Row("million", 5, {}, "a million such rows"),
            Row("idle", 1000, {}, "memory for each idle small one; a sample is a context"),
        ),
    ),
    "drift": Suite(
        about="runs that change nothing, back to back in one conversation",
        measure=growth.measure_drift,
        peers=("sandpool",),
        rows=(Row("runs", 20_000, {}, "the first twentieth of them against the last"),),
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
        about="jobs that do nothing, through Redis, the scheduler and a stand-in for nodes; a "
        "sample is a window of 500 jobs, ten to a round",
        measure=queue_alone.measure,
        peers=("sandpool", "bullmq"),
        rows=(
            Row("8-slots", 100, {"bullmq": 1.5}, "eight jobs at a time"),
            Row("64-slots", 100, {"bullmq": 1.5}, "sixty-four jobs at a time"),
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

# Names for several suites or rows at once.
SELECTIONS = {
    "targets": (
        *(f"latency/{row.name}" for row in SUITES["latency"].rows if row.samples >= 100),
        "throughput",
        "queue",
    ),
}
