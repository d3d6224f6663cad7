"""Look at a cell from the inside, by both ways into one."""

import json
import textwrap

PRELUDE = """\
import ctypes, errno, json, os, socket, sys
from pathlib import Path

def report(finding):
    print(json.dumps(finding))

def attempt(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "allowed"

def status(pid="self"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.split() for key, _, value in (line.partition(":") for line in lines)}

def syscall(*words):
    if ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, words)) == -1:
        raise OSError(ctypes.get_errno(), "syscall")

"""


class Probe:
    """Runs Python that calls report(finding), and returns the finding.

    The route `python` is a fork of the warm template, `shell` is a new interpreter under bash, and
    `stand-in` is a warm one under bash. Keyword arguments become the program's global variables.
    """

    def __init__(self, route, chat):
        self.route = route
        self.chat = chat

    def __call__(self, code, **variables):
        assignments = "".join(f"{name} = {value!r}\n" for name, value in variables.items())
        program = PRELUDE + assignments + textwrap.dedent(code)
        if self.route != "python":
            command = "/usr/bin/python3" if self.route == "shell" else "python3"
            return json.loads(self.chat.output(f'exec {command} -c "$1"', "shell", args=[program]))
        return json.loads(self.chat.output(program))
