"""Measures a real pool beside its peers, prints a table and writes bench.json by the binaries.

The latency suite also draws latency.svg there.

Exit status: 0 if every target is met, 1 if one is missed, 2 if nothing valid could be measured.
"""

import argparse
import json
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import chart
import report
from suites import SELECTIONS, SUITES
from workloads import WrongAnswer

from support import BUILD

# Not /tmp, which is often in memory and would make the pool's syncs free.
SCRATCH = Path("/var/tmp")


def catalogue() -> str:
    lines = ["suites:"]
    for name, suite in SUITES.items():
        lines.append(f"  {name}: {suite.about}")
        lines += [
            f"    {name}/{row.name:14}{row.about or row.workload.about}" for row in suite.rows
        ]
    lines.append("selections:")
    lines += [f"  {name}: {' '.join(members)}" for name, members in SELECTIONS.items()]
    return "\n".join(lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=__doc__,
        epilog=catalogue(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names", nargs="*", help="SUITE, SUITE/WORKLOAD or SELECTION (default: all)"
    )
    parser.add_argument(
        "--samples",
        type=int,
        metavar="N",
        help="of each row, in the unit that its suite names; below 100, p99 is the slowest",
    )
    arguments = parser.parse_args()
    known = [*SELECTIONS, *SUITES]
    known += [f"{name}/{row.name}" for name in SUITES for row in SUITES[name].rows]
    for name in arguments.names:
        if name not in known:
            parser.error(f"there is no benchmark '{name}'; there are: {' '.join(known)}")
    if arguments.samples is not None and arguments.samples < 1:
        parser.error("--samples must be at least 1")
    arguments.names = [each for name in arguments.names for each in SELECTIONS.get(name, [name])]
    return arguments


def run_suites(names: list[str], samples: int | None, results: dict[str, report.Results]) -> None:
    """Add to `results` as they come, so that a failure does not lose the earlier ones."""
    for name, suite in SUITES.items():
        rows = [
            row._replace(samples=samples or row.samples)
            for row in suite.rows
            if name in names or f"{name}/{row.name}" in names
        ]
        if not rows:
            continue
        with tempfile.TemporaryDirectory(prefix="sandpool-bench.", dir=SCRATCH) as folder:
            results[name] = found = []
            found.extend(suite.measure(suite.peers, rows, Path(folder)))
        print(f"\n{name}: {suite.about}\n{report.table(results[name])}", flush=True)


def main() -> int:
    arguments = parse_arguments()
    output = BUILD / "bench.json"
    machine = report.machine(SCRATCH)
    results: dict[str, report.Results] = {}
    try:
        run_suites(arguments.names or list(SUITES), arguments.samples, results)
    finally:
        output.write_text(json.dumps({"machine": machine, "suites": results}, indent=1) + "\n")
    print(f"\nEvery answer was right. {', '.join(machine.values())}.\nThe samples are in {output}")
    if any("peer" in found for found in results.get("latency", ())):
        (BUILD / "latency.svg").write_text(chart.draw(results["latency"]))
        print(f"The chart is in {BUILD / 'latency.svg'}")
    misses = [line for name in results for line in report.misses(name, results[name])]
    print("\n".join(misses) or "No target was missed.")
    return 1 if misses else 0


if __name__ == "__main__":
    # Pools and mounts are to be removed whichever way the benchmark is stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except WrongAnswer as error:
        print(f"tests/bench/run: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        traceback.print_exc()
    sys.exit(2)
