"""Bakes matplotlib's font cache, with each stand-in also under the name of the font it matches.

matplotlib does not ask fontconfig, which knows these names by itself.
"""

import dataclasses
from pathlib import Path

import matplotlib
from matplotlib import font_manager

STAND_INS = {
    "Arial": "Liberation Sans",
    "Helvetica": "Liberation Sans",
    "Times New Roman": "Liberation Serif",
    "Courier New": "Liberation Mono",
    "Calibri": "Carlito",
    "Cambria": "Caladea",
}


def main() -> None:
    manager = font_manager.fontManager
    fonts = [font for font in manager.ttflist if not Path(font.fname).is_symlink()]
    manager.ttflist = fonts + [
        dataclasses.replace(font, name=name)
        for name, stand_in in STAND_INS.items()
        for font in fonts
        if font.name == stand_in
    ]
    (cache,) = Path(matplotlib.get_cachedir()).glob("fontlist-*.json")
    font_manager.json_dump(manager, cache)


if __name__ == "__main__":
    main()
