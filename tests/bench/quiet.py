"""Waits for the machine to fall idle, so that no peer is timed while another still works."""

import re
import time
from pathlib import Path

# Longer than any rest that a worker takes between the steps of preparing a sandbox.
QUIET_S = 0.04
LOOK_S = 0.003
# Enough for a template or LibreOffice to start.
PATIENCE_S = 15
BUSY_PATIENCE_S = 0.2


def _others_work() -> bool:
    """Kernel threads count too: they take sandboxes apart, and write journals."""
    counts = re.findall(r"^procs_(?:running|blocked) (\d+)", Path("/proc/stat").read_text(), re.M)
    return sum(map(int, counts)) > 1


class Quiet:
    """`given_up` counts the waits that ended on a busy machine."""

    def __init__(self) -> None:
        self.given_up = 0
        self._patience_s = PATIENCE_S

    def wait(self) -> None:
        start = worked = time.monotonic()
        while (now := time.monotonic()) - worked < QUIET_S:
            if now - start > self._patience_s:
                # Something else is running, so the next wait would be as futile.
                self.given_up += 1
                self._patience_s = BUSY_PATIENCE_S
                return
            time.sleep(LOOK_S)
            if _others_work():
                worked = time.monotonic()
        self._patience_s = PATIENCE_S
