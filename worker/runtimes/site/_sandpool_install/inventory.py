"""What the image has, and what to use in place of something that it lacks."""

import difflib
import json
import re
import shutil
import sys
from importlib.machinery import PathFinder
from pathlib import Path

IMAGE_DESCRIPTION = Path("/etc/sandpool/image.json")
SUBSTITUTES = Path(__file__).with_name("substitutes.txt")
CANNOT_INSTALL = "Nothing can be installed here, because the sandbox has no network."
MISSPELLING_LIKENESS = 0.85


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def libraries(language: str) -> dict[str, str]:
    """Return the version of each library that programs in `language` are told about."""
    languages = json.loads(IMAGE_DESCRIPTION.read_bytes())["languages"]
    return dict(languages.get(language, {}).get("libraries", {}))


def has_module(name: str) -> bool:
    if name in sys.builtin_module_names:
        return True
    folders = [folder for folder in sys.path if folder.startswith("/usr/")]
    return name.isidentifier() and PathFinder.find_spec(name, folders) is not None


def substitute(name: str) -> str | None:
    """Return the first advice for `name` whose own module or command the image has."""
    for line in SUBSTITUTES.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            names, needed, advice = (column.strip() for column in line.split("|"))
            if canonical(name) in map(canonical, names.split()) and _is_here(needed):
                return advice
    return None


def explain_absent(names: list[str], language: str = "python") -> str:
    here = libraries(language)
    lines = [f"Not available: {', '.join(names)}. {CANNOT_INSTALL}"]
    for name in names:
        if advice := substitute(name):
            in_python = "" if language == "python" else ", in Python or the shell"
            lines.append(f"Instead of {name}{in_python}: {advice}")
        elif close := difflib.get_close_matches(name, here, 1, MISSPELLING_LIKENESS):
            lines.append(f"Instead of {name}: did you mean {close[0]}?")
    if here and (len(lines) <= len(names) or language != "python"):
        lines.append(f"These libraries are here: {', '.join(here)}.")
    return "\n".join(lines)


def explain_absent_module(name: str) -> str:
    explanation = explain_absent([name])
    if substitute(name):
        return explanation
    return f"{explanation}\nIf {name} is your own module, put {name}.py beside the program."


def _is_here(needed: str) -> bool:
    return not needed or has_module(needed) or shutil.which(needed) is not None
