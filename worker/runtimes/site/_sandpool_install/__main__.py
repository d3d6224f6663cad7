"""`python3 -m _sandpool_install COMMAND [ARGUMENT]...`"""

import signal
import sys

from _sandpool_install import python, system

COMMANDS = {
    "apt-get": system.apt,
    "conda": python.conda,
    "not-found": system.not_found,
    "npm": system.npm,
    "npx": system.npx,
    "pip": python.pip,
    "sudo": system.sudo,
    "uv": python.uv,
}

# `pip list | head` then ends as quietly as any other command.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
sys.exit(COMMANDS[sys.argv[1]](sys.argv[2:]))
