"""True answers to attempts at installing something, in a cell where nothing can be installed.

The commands in ../../bin run this package. Asking for what is here succeeds, so that the rest of a
script runs. Asking for anything else fails, and says what to use instead.
"""
