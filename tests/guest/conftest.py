"""What every scenario shares. A scenario is a file in scenarios/ that starts a pool of its own."""

import pytest

pytest.register_assert_rewrite("support", "machine", "nfs", "systemd")

from support import processes  # noqa: E402 (the rewrite must be registered first)

# Longer than a node waits for its template, so that the node's own message is the one shown.
processes.START_S = 330


def pytest_unconfigure(config):
    """End with one line of totals, in which a failed set-up or tear-down is a failure."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return
    passed, failed, broken = (
        {report.nodeid for report in reporter.stats.get(kind, [])}
        for kind in ("passed", "failed", "error")
    )
    reporter.write_line(f"{len(passed - broken)} passed, {len(failed | broken)} failed")
