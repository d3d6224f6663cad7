"""Measures a real pool beside its peers, prints a table and writes bench.json by the binaries.

The latency suite also draws latency.svg there.

Exit status: 0 if every target is met, 1 if one is missed, 2 if nothing valid could be measured.
"""

import argparse
import json
import sys
import tempfile
import traceback
from pathlib import Path

import chart
import report
from suites import SUITES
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
    return "\n".join(lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=__doc__,
        epilog=catalogue(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", help="SUITE or SUITE/WORKLOAD (default: all)")
    parser.add_argument(
        "--samples",
        type=int,
        metavar="N",
        help="of each row, in the unit that its suite names; below 100, p99 is the slowest",
    )
    arguments = parser.parse_args()
    known = [*SUITES, *(f"{name}/{row.name}" for name in SUITES for row in SUITES[name].rows)]
    for name in arguments.names:
        if name not in known:
            parser.error(f"there is no benchmark '{name}'; there are: {' '.join(known)}")
    if arguments.samples is not None and arguments.samples < 1:
        parser.error("--samples must be at least 1")
    return arguments


def run_suites(names: list[str], samples: int | None) -> dict[str, report.Results]:
    results = {}
    for name, suite in SUITES.items():
        rows = [
            row._replace(samples=samples or row.samples)
            for row in suite.rows
            if name in names or f"{name}/{row.name}" in names
        ]
        if not rows:
            continue
        with tempfile.TemporaryDirectory(prefix="sandpool-bench.", dir=SCRATCH) as folder:
            results[name] = suite.measure(suite.peers, rows, Path(folder))
        print(f"\n{name}: {suite.about}\n{report.table(results[name])}", flush=True)
    return results


def main() -> int:
    arguments = parse_arguments()
    output = BUILD / "bench.json"
    output.unlink(missing_ok=True)
    results = run_suites(arguments.names or list(SUITES), arguments.samples)
    machine = report.machine(SCRATCH)
    output.write_text(json.dumps({"machine": machine, "suites": results}, indent=1) + "\n")
    print(f"\nEvery answer was right. {', '.join(machine.values())}.\nThe samples are in {output}")
    if "latency" in results:
        (BUILD / "latency.svg").write_text(chart.draw(results["latency"]))
        print(f"The chart is in {BUILD / 'latency.svg'}")
    misses = [line for name in results for line in report.misses(name, results[name])]
    print("\n".join(misses) or "No target was missed.")
    return 1 if misses else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except WrongAnswer as error:
        print(f"tests/bench/run: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        traceback.print_exc()
    sys.exit(2)
