"""Pays a fork's page faults before its program arrives.

A fork shares the template's memory until it writes, and has none of the template's file pages
mapped. The faults that follow are most of a short run. So the template learns once which pages
typical work touches, and an idle runner has the kernel prepare those. No byte of memory changes.
"""

import ctypes
import marshal
import mmap
import os
import re
from collections.abc import Callable, Iterator

import heap

MADV_POPULATE_READ = 22
MADV_POPULATE_WRITE = 23
MADV_COLLAPSE = 25
HUGE_PAGE = 2 << 20
# A step is short, because a job that arrives meanwhile waits for it.
STEP_BYTES = 1 << 20
NOTED_AT_ONCE = 2048

# Bits of the last byte of a /proc/self/pagemap entry.
PRESENT, FROM_FILE, EXCLUSIVE = 0x80, 0x20, 0x01

# The address, the length and the advice for madvise.
Span = tuple[int, int, int]

# The mappings that a survey watches, and at each note of it, the advice for each of their pages.
_surveyed: list[tuple[int, int]] = []
_notes: list[list[bytes]] = []

_libc = ctypes.CDLL(None)
_libc.madvise.argtypes = (ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int)


def use_huge_pages() -> None:
    """Make forking and exiting cheaper where the kernel can: they walk far fewer page entries."""
    for start, end, permissions, name in list(_mappings()):
        if permissions == "rw-p" and name in ("", "[heap]"):
            for address in range(
                -(-start // HUGE_PAGE) * HUGE_PAGE, end - HUGE_PAGE + 1, HUGE_PAGE
            ):
                _libc.madvise(address, HUGE_PAGE, MADV_COLLAPSE)


def survey(work: Callable[[], None], most_mb: int) -> list[list[Span]]:
    """Do `work` in a fork, and return the pages that it needed, in steps of about an MB.

    Those that it needed before a call of note_progress() come before those that it needed after.
    """
    heap.fill_gaps()
    _surveyed[:] = [(start, end) for start, end, access, _ in _mappings() if access.startswith("r")]
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            work()
            note_progress()
            with open(writer, "wb") as pipe:
                marshal.dump(_in_steps(_touched())[:most_mb], pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        steps: list[list[Span]] = marshal.loads(pipe.read())
    os.waitpid(pid, 0)
    return steps


def note_progress() -> None:
    with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
        _notes.append([_advices(pagemap.fileno(), *mapping) for mapping in _surveyed])


def prepare(step: list[Span]) -> None:
    """A span that is no longer mapped is refused, and costs only its faults later."""
    for span in step:
        _libc.madvise(*span)


def _mappings() -> Iterator[tuple[int, int, str, str]]:
    with open("/proc/self/maps") as maps:
        for line in maps:
            span, permissions, _, _, _, *name = line.split()
            start, end = (int(address, 16) for address in span.split("-"))
            yield start, end, permissions, "".join(name)


def _advice(flags: int) -> int:
    if not flags & PRESENT:
        return 0
    if flags & FROM_FILE:
        return MADV_POPULATE_READ
    return MADV_POPULATE_WRITE if flags & EXCLUSIVE else 0


_ADVICE_BY_FLAGS = bytes(map(_advice, range(256)))


def _advices(pagemap: int, start: int, end: int) -> bytes:
    """One byte for each page. It reads in steps, so as not to need many pages itself."""
    first, last = start // mmap.PAGESIZE, end // mmap.PAGESIZE
    return b"".join(
        os.pread(pagemap, min(last - page, NOTED_AT_ONCE) * 8, page * 8)[7::8]
        for page in range(first, last, NOTED_AT_ONCE)
    ).translate(_ADVICE_BY_FLAGS)


def _touched() -> Iterator[Span]:
    runs = re.compile(rb"([^\0])\1{0,%d}" % (STEP_BYTES // mmap.PAGESIZE - 1))
    earlier = [bytes(len(pages)) for pages in _notes[0]]
    for note in _notes:
        for (start, _), before, after in zip(_surveyed, earlier, note, strict=True):
            if before == after:
                continue
            news = bytes(0 if old == new else new for old, new in zip(before, after, strict=True))
            for run in runs.finditer(news):
                yield start + run.start() * mmap.PAGESIZE, len(run[0]) * mmap.PAGESIZE, run[0][0]
        earlier = note


def _in_steps(spans: Iterator[Span]) -> list[list[Span]]:
    steps: list[list[Span]] = []
    room = 0
    for span in spans:
        if room <= 0:
            steps.append([])
            room = STEP_BYTES
        steps[-1].append(span)
        # Mapping a page costs far less than copying one.
        room -= span[1] if span[2] == MADV_POPULATE_WRITE else span[1] // 8
    return steps
