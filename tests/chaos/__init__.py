"""A fleet under load and faults, and an audit of what it did. `make chaos` runs all of it."""
