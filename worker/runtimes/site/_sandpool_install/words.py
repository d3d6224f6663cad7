"""Reads the command line of an installer, which has far more options than matter here."""

import sys
from collections.abc import Collection
from typing import NamedTuple


class CommandLine(NamedTuple):
    verb: str
    names: list[str]
    options: list[tuple[str, str]]

    def values(self, *options: str) -> list[str]:
        """Return a value, which may be empty, for each time that one of `options` was given."""
        return [value for option, value in self.options if option in options]


def split(arguments: list[str], with_value: Collection[str]) -> CommandLine:
    """Sort `arguments` into a verb, names and options, of which `with_value` take a value."""
    words, options, remaining = [], [], iter(arguments)
    for word in remaining:
        if word.startswith("--"):
            option, equals, value = word.partition("=")
            takes_next = option in with_value and not equals
            options.append((option, next(remaining, "") if takes_next else value))
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], start=2):
                if f"-{letter}" in with_value:
                    options.append((f"-{letter}", word[end:] or next(remaining, "")))
                    break
                options.append((f"-{letter}", ""))
        else:
            words.append(word)
    return CommandLine(words[0] if words else "", words[1:], options)


def command_in(arguments: list[str], with_value: Collection[str]) -> list[str]:
    """Return the command that follows the options of a program that runs one, such as sudo."""
    start = 0
    while start < len(arguments) and arguments[start].startswith("-"):
        start += 2 if arguments[start] in with_value else 1
    return arguments[start:]


def complain(message: str) -> int:
    """Print `message` on stderr, and return the exit code of a failure."""
    print(message, file=sys.stderr)
    return 1
