"""Deals the scenarios out to rigs, one on each CPU, and gathers what they find."""

import collections
import contextlib
import multiprocessing
import os
import random
import time
import traceback
from concurrent.futures import ProcessPoolExecutor

from chaos.errors.rig import Rig
from chaos.errors.scenarios import SCENARIOS
from chaos.errors.trial import Stage

BROKEN = "broken trial"


def sample(stage, seed, count):
    """Return `count` of a stage's points, or all of them, each with its number."""
    numbered = list(enumerate(stage.points, 1))
    if count is None or count >= len(numbered):
        return numbered
    return sorted(random.Random(f"points {seed}").sample(numbered, count))


def try_points(stage, name, numbered):
    """Return the findings as (kind, sentence), and how many points were tried and reached."""
    findings, counts = [], collections.Counter()
    for number, point in numbered:
        trial = stage.attempt(point)
        counts.update({"points tried": 1, "points reached": int(trial.is_reached)})
        findings += [(kind, f"{name}:{number}, {point}: {text}") for kind, text in trial.findings]
    return findings, counts


def _play(rig, name, seed, count):
    began = time.monotonic()
    stage = Stage(rig, SCENARIOS[name])
    findings, counts = try_points(stage, name, sample(stage, f"{seed} {name}", count))
    summary = f"{counts['points tried']} points, {counts['points reached']} reached"
    seconds = time.monotonic() - began
    print(f"  {name:28} {summary}, {len(findings)} findings ({seconds:.0f} s)", flush=True)
    if findings:
        print(f"    the first: {findings[0][1]}", flush=True)
    return findings, counts


def _serve(cpu, names, seed, count):
    """Play scenarios until none is left. A rig that has broken is replaced."""
    os.sched_setaffinity(0, {cpu})
    findings, counts = [], collections.Counter()
    name = names.get()
    while name:
        try:
            with contextlib.ExitStack() as stack:
                rig = Rig(stack, cpu)
                while name:
                    found, counted = _play(rig, name, seed, count)
                    findings += found
                    counts += counted
                    name = names.get()
        except AssertionError:
            findings.append((BROKEN, f"{name}: {traceback.format_exc()[-2000:]}"))
            name = name and names.get()
    return findings, counts


def sweep(names, seed, count=None):
    """Try `count` points of each scenario, or all. Return the findings and the counts."""
    cpus = sorted(os.sched_getaffinity(0))[: len(names)]
    with multiprocessing.Manager() as manager, ProcessPoolExecutor(len(cpus)) as lanes:
        queue = manager.Queue()
        for name in [*names, *[None] * len(cpus)]:
            queue.put(name)
        parts = [lanes.submit(_serve, cpu, queue, seed, count) for cpu in cpus]
        parts = [part.result() for part in parts]
    findings = sorted(finding for found, _ in parts for finding in found)
    return findings, sum((counts for _, counts in parts), collections.Counter())


def show(name, number):
    """Print a scenario's points, or with a number the calls of that one. Return as sweep() does."""
    with contextlib.ExitStack() as stack:
        rig = Rig(stack)
        stage = Stage(rig, SCENARIOS[name])
        if not 1 <= number <= len(stage.points):
            print(*(f"  {name}:{n}, {p}" for n, p in enumerate(stage.points, 1)), sep="\n")
            return [], {}
        point, logged = stage.points[number - 1], len(rig.node.logs())
        trial = stage.attempt(point)
        for call in trial.calls:
            mark = "" if call.fate == "passed" else f"{call.fate.upper()} >"
            print(f"{mark:>10} {call.name} {call.path.removeprefix(f'{rig.node.store}/')}")
        print(f"{rig.node.logs()[logged:]}  {point}\n  The result: {trial.result!r:.600}")
    return trial.findings, {"points tried": 1, "points reached": int(trial.is_reached)}
