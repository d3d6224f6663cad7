"""Stands in for pip, for `python -m pip` and for `import pip`."""

import sys

from _sandpool_install.python import PIP_VERSION as __version__
from _sandpool_install.python import pip as main

__all__ = ["__version__", "main"]

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
