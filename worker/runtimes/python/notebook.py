"""What a run does around its program if it has a context, or wants rich results."""

import contextlib

from confinement import JOB_FOLDER


class Notebook:
    """Make it while sys.path is still ours, so that none of the program's files is imported."""

    def __init__(self, options: dict[str, str]) -> None:
        self._context = self._screen = None
        if "context" in options:
            from _sandpool_context.keeping import Context

            room = options["context"]
            self._context = Context(f"{JOB_FOLDER}/context", int(room) if room else None)
        if "rich" in options:
            from _sandpool_rich.screen import RichScreen

            self._screen = RichScreen(f"{JOB_FOLDER}/results", int(options["rich"]))

    def begin(self, namespace: dict[str, object], source: bytes) -> None:
        if self._context:
            self._context.load(namespace, source)

    def end(self) -> None:
        """The program may have broken what these need. The worker notices an unsaved context."""
        if self._screen:
            with contextlib.suppress(Exception):
                self._screen.finish()
        if self._context:
            with contextlib.suppress(Exception):
                self._context.save()
