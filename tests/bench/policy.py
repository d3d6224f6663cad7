"""What one scheduling decision costs in a large pool, and in one a tenth of its size."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import report
from workloads import Row, WrongAnswer

from support import BUILD

# The simulation keeps 100 jobs waiting for each worker.
WORKERS = {"full": 1000, "tenth": 100}


def _simulate(shape: str, size: str) -> float:
    """Return the CPU time of one decision in ns, which is that of a million in ms."""
    command = [str(BUILD / "simulation"), shape, str(WORKERS[size])]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise WrongAnswer(f"policy/{shape}: {done.stderr.strip()}")
    return float(done.stdout)


def measure(sizes: Sequence[str], rows: Sequence[Row], _folder: Path) -> list[report.Figures]:
    figures = []
    for row in rows:
        samples: dict[str, list[float]] = {size: [] for size in sizes}
        for turn in range(row.samples):
            for size in reversed(sizes) if turn % 2 else sizes:
                samples[size].append(_simulate(row.name, size))
        figures += report.compare(row, samples)
    return figures
