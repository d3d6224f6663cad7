"""What the clients' scenario tests share."""

import base64
import dataclasses
import subprocess


def run(folder, *command, **options):
    """Return the output of a command that must succeed."""
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=100, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def revive_bytes(value):
    """An object_hook for JSON in which bytes are {"$bin": base64}."""
    return base64.b64decode(value["$bin"]) if "$bin" in value else value


def assert_matches(actual, expected):
    """A map matches by its listed members, a list item by item, and {"$has": text} by a part."""
    if dataclasses.is_dataclass(actual):
        actual = vars(actual)
    if isinstance(expected, dict) and "$has" in expected:
        assert expected["$has"] in actual
    elif isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, actual
            assert_matches(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair)
    else:
        assert actual == expected
