"""The table of made-up CSV files. Each seed gives other rows, and totals worked out here."""

import csv
import io
import random
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

ROWS = 5000
WORDS = ("anchor", "bolt", "cable", "dowel", "épingle", "flange", "gasket", "hinge")


def _day(rng: random.Random) -> str:
    return f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"


def _word(rng: random.Random) -> str:
    return rng.choice(WORDS)


def _note(rng: random.Random) -> str:
    return ", ".join(rng.sample(WORDS, rng.randint(0, 2)))


def _number(rng: random.Random) -> str:
    return str(rng.randint(1, 99999))


class Shape(NamedTuple):
    """A file's columns: `others`, then the one to group by, then the one to sum."""

    others: dict[str, Callable[[random.Random], str]]
    group: str
    groups: tuple[str, ...]
    value: str
    step: Decimal
    most_steps: int
    delimiter: str = ","


SHAPES = {
    "sales": Shape(
        others={"date": _day, "product": _word, "order": _number},
        group="region",
        groups=("Central", "East", "North", "South", "West"),
        value="amount",
        step=Decimal("0.01"),
        most_steps=50_000,
    ),
    "hours": Shape(
        others={"employee": _number, "day": _day},
        group="project",
        groups=("Atlas", "Birch", "Comet", "Delta", "Ember", "Fjord", "Grove"),
        value="hours",
        step=Decimal("0.25"),
        most_steps=40,
        delimiter=";",
    ),
    "payments": Shape(
        others={"invoice": _number, "paid": _day, "note": _note},
        group="method",
        groups=("card", "cash", "cheque", "transfer"),
        value="cents",
        step=Decimal(1),
        most_steps=200_000,
    ),
}


def make(name: str, seed: str) -> tuple[bytes, dict[str, Decimal]]:
    """Return a file, and the total of each group in alphabetical order."""
    shape, rng = SHAPES[name], random.Random(seed)
    totals = dict.fromkeys(sorted(shape.groups), Decimal(0))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=shape.delimiter, lineterminator="\n")
    writer.writerow([*shape.others, shape.group, shape.value])
    weights = [rng.uniform(1, 5) for _ in shape.groups]
    for group in rng.choices(shape.groups, weights, k=ROWS):
        value = shape.step * rng.randint(1, shape.most_steps)
        totals[group] += value
        writer.writerow([*(cell(rng) for cell in shape.others.values()), group, value])
    return text.getvalue().encode(), totals
