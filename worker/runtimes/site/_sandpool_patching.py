"""Adds a step to a library's function, without showing in the tracebacks of that function."""

import functools
from collections.abc import Callable
from typing import Any


def after(owner: object, name: str, step: Callable[..., object]) -> None:
    """Call `step` with the arguments of each call of `owner.name` that has succeeded."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        step(*args, **kwargs)
        return result

    setattr(owner, name, patched)


def map_argument(owner: object, name: str, place: int, key: str, map_: Callable[..., Any]) -> None:
    """Pass one argument of `owner.name`, given by place or by keyword, through `map_`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        if place < len(args):
            args = (*args[:place], map_(args[place]), *args[place + 1 :])
        elif key in kwargs:
            kwargs[key] = map_(kwargs[key])
        try:
            return original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise

    setattr(owner, name, patched)


def hide_frame(error: BaseException) -> None:
    """Drop the frame that caught `error` from its traceback. A bare `raise` does not restore it."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
