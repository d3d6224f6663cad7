"""Runs before each sample, untimed, with `workspace` set to the sample's folder."""

import os

import matplotlib.pyplot

matplotlib.pyplot.close("all")
os.chdir(globals()["workspace"])
