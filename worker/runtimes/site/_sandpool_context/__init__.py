"""Keeps a snippet's variables for the next one, as pickles. ops/docs/contexts.md is its manual.

Stored contexts call the functions of rebuilding.py by name, so those must stay as they are.
"""

# Whether this run has a context.
is_in_use = False
