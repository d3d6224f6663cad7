"""What a snippet can do that a saved program cannot: the ways of a notebook's cell."""

from collections.abc import Callable

# What magics have put off until the snippet has succeeded.
at_end: list[Callable[[], object]] = []
