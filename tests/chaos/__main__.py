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
from chaos.scenarios import SCENARIOS

SHOWN_FINDINGS = 20


def play(name, seed):
    """Return whether a scenario passed. If not, its logs, store and Redis files are kept."""
    folder = Path(tempfile.mkdtemp(prefix="sp-chaos-", dir="/tmp"))
    print(f"== {name}, seed {seed}, in {folder}", flush=True)
    began = time.monotonic()
    report = SCENARIOS[name](folder, seed)
    counts = dict.fromkeys(KINDS, 0) | collections.Counter(kind for kind, _ in report.findings)
    for label, figure in (report.figures | counts).items():
        print(f"  {label:28} {figure}")
    for kind, sentence in report.findings[:SHOWN_FINDINGS]:
        print(f"  ! {kind}: {sentence}")
    verdict = f"FAILED; {folder} is kept" if report.findings else "passed"
    print(f"  {verdict} ({time.monotonic() - began:.0f} s)", flush=True)
    if not report.findings:
        shutil.rmtree(folder)
    return not report.findings


def main():
    parser = argparse.ArgumentParser(prog="tests/chaos/run", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)}; default: all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: new")
    options = parser.parse_args()
    for name in set(options.scenarios) - SCENARIOS.keys():
        parser.error(f"there is no scenario {name}")
    verdicts = [play(name, options.seed) for name in options.scenarios or SCENARIOS]
    return 0 if all(verdicts) else 1


sys.exit(main())
