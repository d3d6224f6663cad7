"""Gives a virtual environment the image's libraries, since none could be installed into it."""

import os
from types import ModuleType
from typing import Any

from _sandpool_patching import after

PIP = "/opt/sandpool/bin/pip"


def adapt_venv(venv: ModuleType) -> None:
    def share_libraries(builder: Any, *_args: Any, **_options: Any) -> None:
        builder.system_site_packages = True

    def link_pip(_builder: Any, context: Any) -> None:
        for name in ("pip", "pip3"):
            if not os.path.lexists(link := os.path.join(context.bin_path, name)):
                os.symlink(PIP, link)

    after(venv.EnvBuilder, "__init__", share_libraries)
    venv.EnvBuilder._setup_pip = link_pip
