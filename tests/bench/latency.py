"""Times one job at a time. The peers take turns at each case, so they meet the same noise."""

import contextlib
import gc
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import report
from peers import PEERS, Peer
from workloads import Case, Row, WrongAnswer

# Before each sample: long enough for a sandbox to be destroyed and the next one prepared.
PAUSE_S = 0.2


def timed(peer: Peer, case: Case, pause: float = PAUSE_S) -> float:
    """Return the milliseconds that a prepared peer took to give the right answer."""
    time.sleep(pause)
    gc.disable()
    started = time.perf_counter()
    stdout = peer.run(case)
    elapsed = time.perf_counter() - started
    gc.enable()
    case.check(stdout, peer.read)
    return elapsed * 1000


def take_turns(peers: dict[str, Peer], row: Row, number: int) -> dict[str, float]:
    """Give every peer the same case. They take it in turns to go first."""
    case = row.workload.case(number)
    names = list(peers)
    # The extra step keeps a program from always meeting the same order of peers.
    cycle = math.lcm(len(names), len(row.workload.programs()))
    first = (number + number // cycle) % len(names)
    times = {}
    for name in names[first:] + names[:first]:
        try:
            peers[name].prepare(case)
            times[name] = timed(peers[name], case)
        except WrongAnswer as error:
            raise WrongAnswer(f"{name} got {case.program} wrong: {error}") from None
    return times


def measure_row(peers: dict[str, Peer], row: Row) -> list[report.Figures]:
    print(f"==> {row.name}: {row.samples} samples of each peer", file=sys.stderr)
    peers = {name: peer for name, peer in peers.items() if name not in row.without}
    # The first round is not counted: it brings a cold peer's libraries into the page cache.
    rounds = [take_turns(peers, row, number) for number in range(1 + row.samples)][1:]
    return report.compare(row, {name: [times[name] for times in rounds] for name in peers})


def measure(names: Sequence[str], rows: Sequence[Row], folder: Path) -> list[report.Figures]:
    with contextlib.ExitStack() as stack:
        peers = {name: stack.enter_context(PEERS[name](folder)) for name in names}
        return [figures for row in rows for figures in measure_row(peers, row)]
