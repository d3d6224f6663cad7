"""Fixtures. Tests share one pool, with the default settings, unless they need others.

Nearly all of a node's start goes into preloading Python's libraries. So any other pool or node
starts without them, unless its settings include `PRELOADED`.
"""

import collections
import contextlib
import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import PRELOADED, Pool, processes  # noqa: E402 (the rewrite must be registered first)
from support.gateway import Gateway  # noqa: E402

processes.NODE_DEFAULTS["python.preload"] = False


def pytest_collection_modifyitems(items):
    """Begin with the files that are likely to take longest, so that none is left running alone."""
    sizes = collections.Counter(item.path for item in items)
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path not in slow, -sizes[item.path], item.path))


@contextlib.contextmanager
def _short_folder():
    """A Unix socket's path holds 107 bytes, which pytest's own folders can exceed."""
    with tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp") as name:
        yield Path(name)


@contextlib.contextmanager
def _pool_factory():
    with contextlib.ExitStack() as stack:

        def make(settings=None, **options):
            folder = stack.enter_context(_short_folder())
            return stack.enter_context(Pool(folder, settings, **options))

        yield make


@pytest.fixture(scope="session")
def pool():
    """A pool with the default settings, and two workers where there are two CPUs."""
    with _pool_factory() as make:
        shared = make(PRELOADED, workers=min(2, len(os.sched_getaffinity(0))))
        yield shared
        # A retry would hide a worker that hangs from the test that met it.
        assert "missed the deadline" not in shared.logs()


@pytest.fixture(scope="session")
def gateway(pool):
    """A gateway to the shared pool."""
    with _short_folder() as folder, Gateway(folder, pool.url) as shared:
        yield shared


@pytest.fixture
def chat(pool):
    """A new conversation on the shared pool."""
    return pool.conversation()


@pytest.fixture
def make_pool():
    """make_pool(settings, workers=1) starts a pool that lasts until the end of the test."""
    with _pool_factory() as make:
        yield make


@pytest.fixture(scope="module")
def make_module_pool():
    """Like make_pool, for a pool that the tests of one file share."""
    with _pool_factory() as make:
        yield make


@pytest.fixture
def folder():
    """An empty folder whose path is short enough for sockets."""
    with _short_folder() as path:
        yield path


@pytest.fixture
def launch(folder):
    """launch(Redis(folder)) starts a program. Programs stop in reverse order after the test."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context
