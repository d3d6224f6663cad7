"""Runs fleets under load and faults, and audits them. Exits with 1 on any finding."""

import argparse
import collections
import secrets
import shutil
import sys
import tempfile
import time
from pathlib import Path

from chaos.audit import KINDS
from chaos.errors import sweep
from chaos.scenarios import SCENARIOS

ERRORS = "errors"
SHOWN_FINDINGS = 20


def conclude(figures, findings, began, failure="FAILED"):
    for label, figure in figures.items():
        print(f"  {label:28} {figure}")
    for kind, sentence in findings:
        print(f"  ! {kind}: {sentence}")
    print(f"  {failure if findings else 'passed'} ({time.monotonic() - began:.0f} s)", flush=True)
    return not findings


def play(name, options):
    """Return whether a scenario passed. If not, its logs, store and Redis files are kept."""
    folder = Path(tempfile.mkdtemp(prefix="sp-chaos-", dir="/tmp"))
    print(f"== {name}, seed {options.seed}, in {folder}", flush=True)
    began = time.monotonic()
    size = {"jobs": options.jobs, "fault_count": options.faults} if name == "storm" else {}
    report = SCENARIOS[name](folder, options.seed, **size)
    counts = dict.fromkeys(KINDS, 0) | collections.Counter(kind for kind, _ in report.findings)
    if not report.findings:
        shutil.rmtree(folder)
    shown = report.findings[:SHOWN_FINDINGS]
    return conclude(report.figures | counts, shown, began, f"FAILED; {folder} is kept")


def play_errors(options):
    print(f"== {ERRORS}" + (f", seed {options.seed}" if options.sample else ""), flush=True)
    began = time.monotonic()
    if options.point is None:
        findings, counts = sweep.sweep(options.only, options.seed, options.sample)
    else:
        findings, counts = sweep.show(options.only[0], options.point)
    return conclude(counts | collections.Counter(kind for kind, _ in findings), findings, began)


def parse():
    names = [*SCENARIOS, ERRORS]
    parser = argparse.ArgumentParser(prog="tests/chaos/run", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(names)}; default: all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: new")
    storm = parser.add_argument_group("storm")
    storm.add_argument("--jobs", type=int, default=5000, help="at least this many; default: 5000")
    storm.add_argument("--faults", type=int, default=150, help="likewise; default: 150")
    errors = parser.add_argument_group(ERRORS, "Fails each storage call in turn.")
    cases = list(sweep.SCENARIOS)
    errors.add_argument(
        "--only", nargs="+", choices=cases, default=cases, metavar="NAME", help=", ".join(cases)
    )
    errors.add_argument("--sample", type=int, help="points to try of each; default: all")
    errors.add_argument("--point", type=int, help="try one and print its calls; 0 lists them")
    options = parser.parse_args()
    for name in set(options.scenarios) - set(names):
        parser.error(f"there is no scenario {name}")
    if options.point is not None and len(options.only) != 1:
        parser.error("--point needs --only with one name")
    options.scenarios = options.scenarios or names
    return options


def main():
    options = parse()
    verdicts = [
        play_errors(options) if name == ERRORS else play(name, options)
        for name in options.scenarios
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
