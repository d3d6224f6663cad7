"""Lets a process spawned by multiprocessing load the snippet that started it.

Such a process runs its parent's __main__.__file__ again, and a snippet's is not a real file.
"""

import os
import sys
from types import ModuleType

SNIPPET_ALIAS = "/sandbox/snippet.py"
SNIPPET_SOURCE = "/run/job/snippet.py"


def adapt_spawn(spawn: ModuleType) -> None:
    load_script = spawn._fixup_main_from_path

    def load_main(path: str) -> None:
        if path != SNIPPET_ALIAS or not os.path.exists(SNIPPET_SOURCE):
            load_script(path)
        elif getattr(sys.modules["__main__"], "__file__", None) != SNIPPET_ALIAS:
            spawn.old_main_modules.append(sys.modules["__main__"])
            _load_snippet()

    vars(spawn)["_fixup_main_from_path"] = load_main


def _load_snippet() -> None:
    from _sandpool_notebook.snippet import Snippet

    with open(SNIPPET_SOURCE, "rb") as file:
        snippet = Snippet(file.read(), SNIPPET_SOURCE)
    main = ModuleType("__mp_main__")
    main.__file__ = SNIPPET_ALIAS
    sys.modules["__main__"] = sys.modules["__mp_main__"] = main
    snippet.run(vars(main))
