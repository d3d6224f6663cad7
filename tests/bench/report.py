"""Turns samples into percentiles, ratios and verdicts, and those into text."""

import itertools
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

import intervals
from intervals import Ratio
from workloads import Row

HEADINGS = (
    *("workload", "peer", "n", "pool p50", "pool p99", "peer p50", "peer p99"),
    *("p50 ratio", "ratio", "95 %", "target"),
)
READING_HEADINGS = ("workload", "measure", "n", "value", "unit", "95 %", "target")
STARTED = time.monotonic()

Interval = tuple[float, float] | None


class Figures(TypedDict):
    """The pool and one peer, in the turns that both took. `ratio` is what the target is for."""

    workload: str
    program: str | None  # None for all of the workload's together
    peer: str
    ratio: float
    interval: Interval
    target: float | None
    missed: bool
    pool_ms: list[float]
    peer_ms: list[float]


class Reading(TypedDict):
    """One number that is not a comparison of times, such as a rate or a size."""

    workload: str
    measure: str
    value: float
    unit: str
    interval: Interval
    target: str | None
    missed: bool
    samples: list[float]


Results = Sequence[Figures | Reading]


def reading(
    row: Row,
    measure: str,
    value: float,
    unit: str,
    *,
    least: float | None = None,
    most: float | None = None,
    samples: Sequence[float] = (),
) -> Reading:
    target, missed = None, False
    if least is not None:
        target, missed = f"at least {least:g}", value < least
    elif most is not None:
        target, missed = f"at most {most:g}", value > most
    return Reading(
        workload=row.name,
        measure=measure,
        value=value,
        unit=unit,
        interval=None,
        target=target,
        missed=missed,
        samples=[round(sample, 3) for sample in samples],
    )


def ratio_reading(row: Row, measure: str, ratio: Ratio, least: float) -> Reading:
    return reading(row, measure, ratio.value, "times", least=least) | {"interval": ratio.interval()}


def rates(
    row: Row, rounds: dict[str, list[list[float]]], mean: Callable[[Sequence[float]], float]
) -> list[Reading]:
    """Compare the pool, which comes first, with a peer. A round lists its windows' rates."""
    (pool, ours), (peer, theirs) = rounds.items()
    pairs = list(zip(map(mean, ours), map(mean, theirs), strict=True))
    windows = {name: list(itertools.chain(*each)) for name, each in rounds.items()}
    ratio = intervals.ratio(pairs, row.name, mean)
    return [
        *(reading(row, name, mean(each), "jobs/s", samples=each) for name, each in windows.items()),
        ratio_reading(row, f"{pool} to {peer}, {len(pairs)} rounds", ratio, row.targets[peer]),
    ]


def p99(samples: list[float]) -> float:
    """By nearest rank, so it is always a time that was measured."""
    return sorted(samples)[math.ceil(len(samples) * 99 / 100) - 1]


def figures(
    row: Row,
    peer: str,
    pairs: Sequence[tuple[float, float]],
    ratio: Ratio,
    program: str | None = None,
) -> Figures:
    """A pair is the peer's time and the pool's. A single program has no target."""
    target = None if program else row.targets.get(peer)
    return Figures(
        workload=row.name,
        program=program,
        peer=peer,
        ratio=ratio.value,
        interval=ratio.interval(),
        target=target,
        missed=ratio.value < (target or 0),
        pool_ms=[round(ours, 3) for _, ours in pairs],
        peer_ms=[round(theirs, 3) for theirs, _ in pairs],
    )


def compare(row: Row, samples: dict[str, list[float]]) -> list[Figures]:
    """Compare each peer's median with that of the first, which is the pool."""
    pool, *peers = samples
    paired = {peer: list(zip(samples[peer], samples[pool], strict=True)) for peer in peers}
    return [figures(row, p, paired[p], intervals.ratio(paired[p], row.name)) for p in peers]


def _verdict_cells(found: Figures | Reading) -> tuple[str, str]:
    interval, target = found["interval"], found["target"]
    shown = f"{target:.3g}" if isinstance(target, int | float) else target
    return (
        "{:.2f} to {:.2f}".format(*interval) if interval else "",
        f"{shown}: {'MISSED' if found['missed'] else 'met'}" if shown else "",
    )


def _cells(found: Figures) -> tuple[str, ...]:
    ours, theirs = found["pool_ms"], found["peer_ms"]
    return (
        f"  {found['program']}" if found["program"] else found["workload"],
        found["peer"],
        str(len(ours)),
        *(f"{of(times):.1f}" for times in (ours, theirs) for of in (statistics.median, p99)),
        f"{statistics.median(theirs) / statistics.median(ours):.2f}",
        f"{found['ratio']:.2f}",
        *_verdict_cells(found),
    )


def _reading_cells(found: Reading) -> tuple[str, ...]:
    return (
        found["workload"],
        found["measure"],
        str(len(found["samples"]) or ""),
        f"{found['value']:.2f}",
        found["unit"],
        *_verdict_cells(found),
    )


def _aligned(rows: list[tuple[str, ...]], sides: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def table(results: Sequence[Any]) -> str:
    """Times are in milliseconds."""
    times = [_cells(found) for found in results if "measure" not in found]
    readings = [_reading_cells(found) for found in results if "measure" in found]
    parts = [(HEADINGS, times, "<<>>>>>>><<"), (READING_HEADINGS, readings, "<<>><<<")]
    return "\n".join(_aligned([top, *rows], sides) for top, rows, sides in parts if rows)


def begin(row: Row) -> None:
    elapsed = time.monotonic() - STARTED
    print(f"==> {row.name}, at {elapsed:.0f} s: {row.samples} samples", file=sys.stderr)


def shown(results: Results) -> Results:
    """Print a row's results at once, while its suite goes on."""
    print(table(results), file=sys.stderr)
    return results


def _shortfall(found: Any) -> str:
    if "measure" in found:
        amount = f"{found['value']:.2f} {found['unit']}".rstrip()
        return f"{found['measure']}: {amount}, and the target is {found['target']}"
    return (
        f"{found['ratio']:.2f} times as fast as {found['peer']}, "
        f"and the target is {found['target']:.3g}"
    )


def misses(suite: str, results: Results) -> list[str]:
    missed = (found for found in results if found["missed"])
    return [f"MISSED {suite}/{found['workload']}: {_shortfall(found)}" for found in missed]


def machine(scratch: Path) -> dict[str, str]:
    """Describe what the figures depend on."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    mounts = subprocess.check_output(["findmnt", "-no", "FSTYPE", "--target", scratch], text=True)
    return {
        "cpus": f"{len(os.sched_getaffinity(0))} x {model[1] if model else platform.machine()}",
        "kernel": f"Linux {platform.release()}",
        "store": f"store on {mounts.split()[-1]}",
    }
