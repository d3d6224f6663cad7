"""Starts ipykernel from the folder in the first argument. The image's own libraries come first."""

import runpy
import sys

sys.path.append(sys.argv.pop(1))
runpy.run_module("ipykernel_launcher", run_name="__main__")
