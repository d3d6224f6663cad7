"""Times one job at a time. The peers take turns at each case, so they meet the same noise."""

import contextlib
import gc
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import disk
import intervals
import report
from intervals import Ratio
from peers import PEERS, Peer
from quiet import Quiet
from report import Figures, Reading, reading
from workloads import PYTHON_WORKLOADS, Case, Row, WrongAnswer

# Long enough for a sandbox to be destroyed and the next one prepared.
PAUSE_S = 0.2
# Uncounted turns for the peers that stay running, so that each worker has met the workload.
FEWEST_WARM_UPS = 4
COLD_PEER = "bubblewrap"
LEAST_MEAN_TO_JUPYTER = 1.2
SYNC_ROW = "sync"

# Each peer's milliseconds for one case.
Turn = dict[str, float]


def timed(peer: Peer, case: Case, pause: float = 0) -> float:
    """Return the milliseconds that a prepared peer took to give the right answer."""
    time.sleep(pause)
    gc.disable()
    started = time.perf_counter()
    stdout = peer.run(case)
    elapsed = time.perf_counter() - started
    gc.enable()
    case.check(stdout, peer.read)
    return elapsed * 1000


def take_turns(peers: dict[str, Peer], row: Row, number: int, quiet: Quiet) -> Turn:
    """Give every peer the same case. Each program meets them in both orders alike."""
    case = row.workload.case(number)
    backwards = sum(divmod(number, len(row.workload.programs()))) % 2
    names, times = list(reversed(peers) if backwards else peers), {}
    try:
        for name in names:
            peers[name].prepare(case)
        for name in names:
            quiet.wait()
            times[name] = timed(peers[name], case)
    except WrongAnswer as error:
        raise WrongAnswer(f"{name} got {case.program} wrong: {error}") from None
    return times


def warm_up(peers: dict[str, Peer], row: Row, numbers: range, quiet: Quiet) -> list[Reading]:
    """Return the pool's first time. The cold peer needs one turn, to fill the page cache."""
    first = take_turns(peers, row, numbers[0], quiet)
    warm = {name: peer for name, peer in peers.items() if name != COLD_PEER}
    for number in numbers[1:]:
        take_turns(warm, row, number, quiet)
    return [reading(row, "first use, not counted", first[next(iter(peers))], "ms")]


def sample(peers: dict[str, Peer], row: Row, cycles: int, quiet: Quiet) -> dict[str, list[Turn]]:
    """Go through the programs `cycles` times. A peer with fewer samples joins at even intervals."""
    programs = row.workload.programs()
    wanted = {name: math.ceil(row.fewer.get(name, row.samples) / len(programs)) for name in peers}
    turns: dict[str, list[Turn]] = {program: [] for program in programs}
    for cycle in range(cycles):
        present = {n: peer for n, peer in peers.items() if cycle * wanted[n] % cycles < wanted[n]}
        for number, program in enumerate(programs, cycle * len(programs)):
            turns[program].append(take_turns(present, row, number, quiet))
    return turns


def compare(
    row: Row, pool: str, peer: str, turns: dict[str, list[Turn]]
) -> tuple[Ratio, list[Figures]]:
    """A workload's ratio is the geometric mean of its programs', so that each of them counts."""
    pairs = {
        program: [(turn[peer], turn[pool]) for turn in its_turns if peer in turn]
        for program, its_turns in turns.items()
    }
    ratios = {name: intervals.ratio(pairs[name], f"{row.name}/{name}") for name in pairs}
    whole = intervals.geometric_mean(list(ratios.values()))
    every_pair = [pair for its_pairs in pairs.values() for pair in its_pairs]
    figures = [report.figures(row, peer, every_pair, whole)]
    if len(pairs) > 1 and peer not in row.fewer:
        figures += [report.figures(row, peer, pairs[name], ratios[name], name) for name in pairs]
    return whole, figures


def measure_row(
    peers: dict[str, Peer], row: Row, quiet: Quiet
) -> tuple[dict[str, Ratio], list[Figures | Reading]]:
    report.begin(row)
    programs, given_up = len(row.workload.programs()), quiet.given_up
    cycles = math.ceil(row.samples / programs)
    unused = cycles * programs
    readings = warm_up(peers, row, range(unused, unused + max(programs, FEWEST_WARM_UPS)), quiet)
    turns = sample(peers, row, cycles, quiet)
    if busy := quiet.given_up - given_up:
        readings.append(reading(row, "timed on a busy machine", busy, "times"))
    pool, *others = peers
    ratios, figures = {}, []
    for peer in others:
        ratios[peer], its_figures = compare(row, pool, peer, turns)
        figures += its_figures
    return ratios, [*figures, *readings]


def python_mean(ratios: dict[str, Ratio]) -> Reading:
    mean = intervals.geometric_mean([ratios[name] for name in PYTHON_WORKLOADS])
    about = "geometric mean of the seven, jupyter to sandpool"
    return report.ratio_reading(Row("python", 0, {}), about, mean, LEAST_MEAN_TO_JUPYTER)


def sync_costs(row: Row, folder: Path) -> list[Reading]:
    costs = disk.sync_costs(folder, row.samples)
    return [
        reading(row, place, statistics.median(times), "ms", samples=times)
        for place, times in costs.items()
    ]


def measure(names: Sequence[str], rows: Sequence[Row], folder: Path) -> Iterator[Figures | Reading]:
    quiet, to_jupyter, started = Quiet(), {}, {}
    with contextlib.ExitStack() as stack:
        for row in rows:
            if row.name == SYNC_ROW:
                yield from report.shown(sync_costs(row, folder))
                continue
            wanted = [name for name in names if name not in row.without]
            for name in wanted:
                if name not in started:
                    started[name] = stack.enter_context(PEERS[name](folder))
            ratios, results = measure_row({name: started[name] for name in wanted}, row, quiet)
            yield from report.shown(results)
            if row.name in PYTHON_WORKLOADS:
                to_jupyter[row.name] = ratios["jupyter"]
                if len(to_jupyter) == len(PYTHON_WORKLOADS):
                    yield from report.shown([python_mean(to_jupyter)])
