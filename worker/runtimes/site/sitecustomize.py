"""Fits libraries to a cell, in the template and in every other Python that starts there.

This file is compiled at each start, so it imports nothing new and only waits for those libraries.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

WORKSPACE = "/sandbox"

# A library's module, and our module and function that are given it once it has been executed.
ADAPTERS = {
    "matplotlib": ("_sandpool_fonts", "use_baked_cache"),
    "matplotlib.font_manager": ("_sandpool_fonts", "adapt_font_manager"),
    "matplotlib.text": ("_sandpool_fonts", "adapt_text"),
    "matplotlib._mathtext": ("_sandpool_fonts", "adapt_mathtext"),
    "matplotlib.backend_bases": ("_sandpool_figures", "adapt_backends"),
    "multiprocessing.spawn": ("_sandpool_spawn", "adapt_spawn"),
}


class AdaptingFinder:
    """Finds the modules in ADAPTERS where Python would, and adapts them as they load."""

    @staticmethod
    def find_spec(
        name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in ADAPTERS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None or not str(spec.origin).startswith("/usr/"):
            return None
        execute = spec.loader.exec_module
        adapter, function = ADAPTERS[name]

        def execute_and_adapt(module: "ModuleType") -> None:
            execute(module)
            getattr(__import__(adapter), function)(module)

        vars(spec.loader)["exec_module"] = execute_and_adapt
        return spec


def _runs_script_in_subfolder() -> bool:
    script = sys.argv[0]
    if sys.flags.safe_path or not os.path.isfile(script):
        return False
    return os.path.dirname(os.path.abspath(script)).startswith(WORKSPACE + "/")


def _retry_across_mounts(name: str) -> None:
    """Make os.rename or os.replace work between /sandbox and its other names."""
    plain = getattr(os, name)

    def rename(src: object, dst: object, **folders: "int | None") -> None:
        try:
            plain(src, dst, **folders)
        except OSError as error:
            from _sandpool_renames import paths_to_retry

            if any(folders.values()) or not (paths := paths_to_retry(error)):
                raise
            plain(*paths)

    rename.__module__, rename.__name__, rename.__qualname__ = "os", name, name
    setattr(os, name, rename)
    os.supports_dir_fd.add(rename)


sys.meta_path.insert(0, AdaptingFinder)
if _runs_script_in_subfolder():
    # Python has yet to put the script's own folder in front.
    sys.path.insert(0, WORKSPACE)
_retry_across_mounts("rename")
_retry_across_mounts("replace")
