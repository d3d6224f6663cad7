"""Arranges a template's allocators so that every fork puts its new objects in the same few pages.

This relies on how glibc and CPython allocate. If they differed, forks would only be slower.
"""

import ctypes
import mmap

SLACK_BYTES = 16 << 20
GAP_SIZES = tuple(1 << power for power in range(20, 3, -1))
SMALL_OBJECT_SIZES = range(16, 513, 16)
MOST_GAPS = 100_000

_libc = ctypes.CDLL(None)
_libc.malloc.restype = _libc.sbrk.restype = ctypes.c_size_t
_libc.free.argtypes = _libc.sbrk.argtypes = (ctypes.c_size_t,)
_object_malloc = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)(
    ("PyObject_Malloc", ctypes.pythonapi)
)


def keep_large_blocks() -> None:
    """Have malloc reuse its heap for large blocks, as it does once it has freed one this large."""
    bytes(SLACK_BYTES)


def fill_gaps() -> None:
    """Use up the gaps that are strewn over the template's pages.

    A fork would put its first objects there, and copy a page for every few of them.
    """
    _fill_heap()
    for size in SMALL_OBJECT_SIZES:
        _fill_pools(size)


def _fill_heap() -> None:
    """Leave one free stretch, at the heap's end, which is mapped but not yet in memory."""
    _libc.malloc_trim(0)
    stretch = _libc.malloc(SLACK_BYTES // 2)
    end = min(stretch, _libc.sbrk(0))
    _libc.free(stretch)
    for size in GAP_SIZES:
        for _ in range(MOST_GAPS):
            if (block := _libc.malloc(size)) >= end:
                _libc.free(block)
                break


def _fill_pools(size: int) -> None:
    """Allocate until a page's worth of objects have come one after another."""
    last = adjoining = 0
    for _ in range(MOST_GAPS):
        address = _object_malloc(size)
        adjoining = adjoining + size if address == last + size else 0
        last = address
        if adjoining >= mmap.PAGESIZE:
            return
