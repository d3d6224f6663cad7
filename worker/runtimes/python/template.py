"""The warm interpreter: `template.py PRESET`, with the node's socket as descriptor 3.

Three kinds of process run this file, each forked from the one before:

- the template loads a preload set and forks once for each worker;
- a worker's fork forks once for each cell, and reports how each of those children ended;
- a runner enters its cell, gives up every privilege, waits for one program and runs it.

Only a runner ever sees a job.
"""

import gc
import os
import sys

import confinement
import forking
import heap
import pages
import preload
import runner
import shadowing


def check_forkable() -> None:
    """Exit if a library left something behind that a fork would lose or share."""
    threads = len(os.listdir("/proc/self/task"))
    if threads != 1:
        sys.exit(f"python template: {threads} threads after preloading; a fork needs exactly one")
    for name in os.listdir("/proc/self/fd"):
        link = f"/proc/self/fd/{name}"
        if int(name) > confinement.REQUESTS_DESCRIPTOR and os.path.lexists(link):
            sys.exit(f"python template: {os.readlink(link)} is still open after preloading")


def warm_up(preset: preload.Preset) -> runner.Runner:
    """Do everything that need not be done again for each run."""
    shadowing.forget_own_modules()
    confinement.restrict_template()
    heap.keep_large_blocks()
    preset.load()
    ready = runner.Runner()
    gc.collect()
    check_forkable()
    # A collection writes to every object that it visits, which in a fork copies the page.
    gc.freeze()
    ready.survey(lambda: preset.exercise(pages.note_progress), preset.warm_mb)
    pages.use_huge_pages()
    return ready


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in preload.PRESETS:
        sys.exit(f"usage: template.py {'|'.join(preload.PRESETS)}")
    ready = warm_up(preload.PRESETS[sys.argv[1]])
    worker = forking.serve_node()
    ready.serve(confinement.become_runner(worker))


if __name__ == "__main__":
    main()
