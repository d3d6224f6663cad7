"""The error sweep: every storage call of every operation fails in turn, and an audit follows."""
