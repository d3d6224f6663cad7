"""The error with which any part of `view` gives up on a file."""


class NotViewableError(Exception):
    """Its text is the cause, for the caller."""
