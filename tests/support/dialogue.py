"""A program that answers lines of JSON with lines of JSON."""

import contextlib
import json
import subprocess


@contextlib.contextmanager
def dialogue(command, **options):
    """Yield a function that sends a value and returns the next answer, unless `wait` is false."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:

        def ask(value, wait=True):
            print(json.dumps(value), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline()) if wait else None

        try:
            yield ask
        except BaseException:
            process.kill()
            raise
