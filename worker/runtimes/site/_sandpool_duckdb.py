"""Fits duckdb to the run's memory, where it would take the machine's for its own.

Its threads start with its import, so a variable in ../environment limits those.
"""

import functools
from pathlib import Path
from types import ModuleType
from typing import Any

MEMORY_LIMIT = Path("/run/job/memory_mb")
# The rest is for Python and for results. On a node without a disk, what is spilled needs it too.
SHARE_OF_MEMORY = 0.5


def adapt_engine(engine: ModuleType) -> None:
    settings = {
        "memory_limit": f"{int(int(MEMORY_LIMIT.read_text()) * SHARE_OF_MEMORY)}MiB",
        # Its own choice is the workspace.
        "temp_directory": "/tmp/.duckdb",
        # It then names the extension that is absent, instead of a host that it cannot reach.
        "autoinstall_known_extensions": "false",
    }
    for name, value in settings.items():
        engine.execute(f"SET GLOBAL {name} = '{value}'")
    plain_connect = engine.connect

    @functools.wraps(plain_connect)
    def connect(database: Any = ":memory:", read_only: bool = False, config: Any = None) -> Any:
        if database != ":default:":
            config = settings | dict(config or {})
        return plain_connect(database, read_only, config or {})

    vars(engine)["connect"] = connect
