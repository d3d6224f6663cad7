"""Turns samples into percentiles, ratios and verdicts, and those into text."""

import math
import os
import platform
import re
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from workloads import Row

HEADINGS = ("workload", "peer", "n", "p50 ms", "p99 ms", "p50 ratio", "p99 ratio", "target")
READING_HEADINGS = ("workload", "measure", "n", "value", "unit", "target")


class Figures(TypedDict):
    """One peer on one workload. A ratio is its time divided by the pool's."""

    workload: str
    peer: str
    p50_ms: float
    p99_ms: float
    p50_ratio: float
    p99_ratio: float
    target: float | None
    missed: bool
    samples_ms: list[float]


class Reading(TypedDict):
    """One number that is not a comparison of times, such as a rate or a size."""

    workload: str
    measure: str
    value: float
    unit: str
    target: str | None
    missed: bool
    samples: list[float]


# A suite gives Figures or Readings, and not both.
Results = Sequence[Figures] | Sequence[Reading]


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
        target=target,
        missed=missed,
        samples=[round(sample, 3) for sample in samples],
    )


def p99(samples: list[float]) -> float:
    """By nearest rank, so it is always a time that was measured."""
    return sorted(samples)[math.ceil(len(samples) * 99 / 100) - 1]


def compare(row: Row, samples: dict[str, list[float]]) -> list[Figures]:
    """Compare each peer with the first, which is the pool."""
    if unmeasured := row.targets.keys() - samples.keys():
        raise ValueError(f"{row.name} has a target for {unmeasured}, which its suite does not run")
    pool = next(iter(samples.values()))
    figures = []
    for peer, times in samples.items():
        ratio = statistics.median(times) / statistics.median(pool)
        figures.append(
            Figures(
                workload=row.name,
                peer=peer,
                p50_ms=statistics.median(times),
                p99_ms=p99(times),
                p50_ratio=ratio,
                p99_ratio=p99(times) / p99(pool),
                target=row.targets.get(peer),
                missed=ratio < row.targets.get(peer, 0),
                samples_ms=[round(time, 3) for time in times],
            )
        )
    return figures


def _cells(figures: Figures) -> tuple[str, ...]:
    target, verdict = figures["target"], "MISSED" if figures["missed"] else "met"
    return (
        figures["workload"],
        figures["peer"],
        str(len(figures["samples_ms"])),
        *(f"{time:.1f}" for time in (figures["p50_ms"], figures["p99_ms"])),
        *(f"{ratio:.2f}" for ratio in (figures["p50_ratio"], figures["p99_ratio"])),
        "" if target is None else f"{target:.3g}: {verdict}",
    )


def _reading_cells(found: Reading) -> tuple[str, ...]:
    target, verdict = found["target"], "MISSED" if found["missed"] else "met"
    return (
        found["workload"],
        found["measure"],
        str(len(found["samples"]) or ""),
        f"{found['value']:.2f}",
        found["unit"],
        "" if target is None else f"{target}: {verdict}",
    )


def _aligned(rows: list[tuple[str, ...]], sides: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def table(results: Sequence[Any]) -> str:
    if "measure" in results[0]:
        return _aligned([READING_HEADINGS, *map(_reading_cells, results)], "<<>><<")
    return _aligned([HEADINGS, *map(_cells, results)], "<<>>>>><")


def _shortfall(found: Any) -> str:
    if "measure" in found:
        amount = f"{found['value']:.2f} {found['unit']}".rstrip()
        return f"{found['measure']}: {amount}, and the target is {found['target']}"
    return (
        f"{found['p50_ratio']:.2f} times as fast as {found['peer']} at p50, "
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
