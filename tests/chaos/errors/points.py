"""A point is one call of a scenario, and one way for it to fail."""

import collections
import errno
import os
from typing import NamedTuple

from chaos.errors.disk import TOKEN

SPANS = {
    "once": "once",
    "stuck": "each time",
    "onward": "and so does every call after it",
}


class Point(NamedTuple):
    call: str
    # A glob. Within the store it starts with */, and a random name is a row of question marks.
    path: str
    nth: int = 1
    error: str = "EIO"
    span: str = "once"

    def __str__(self):
        path = self.path.removeprefix("*/").replace("?" * 24, "*")
        return f"{self.call} #{self.nth} of {path} fails with {self.error} {SPANS[self.span]}"

    def options(self):
        """Return what tells inject.c to fail here."""
        fail = f"{self.nth} {self.call} {self.path}"
        return {"fail": fail, "error": getattr(errno, self.error), "span": self.span}


def points_of(calls, store):
    """Return every point of the calls that a scenario makes when nothing fails.

    A call is known by its name, its path and how many such came before it, which holds even when
    another process's calls come in between.
    """
    fates = [call.fate for call in calls]
    counts, points = collections.Counter(), []
    for call in calls[fates.index("killed") + 1 if "killed" in fates else 0 :]:
        in_store = call.path.startswith(str(store))
        path = TOKEN.sub("?" * 24, call.path.replace(str(store), f"*/{store.name}"))
        counts[call.name, path] += 1
        nth = counts[call.name, path]
        spans = ["once"]
        # A close that cannot lose data leaves nothing that the next call's failure does not.
        if call.name != "close" or call.needs_room:
            spans.append("onward")
            # A retry makes up new names, so only a lasting one can fail again.
            if nth == 1 and not TOKEN.search(os.path.basename(call.path)):
                spans.append("stuck")
        errors = ("EIO", "ENOSPC") if call.needs_room and in_store else ("EIO",)
        points += [Point(call.name, path, nth, error, span) for error in errors for span in spans]
    return points
