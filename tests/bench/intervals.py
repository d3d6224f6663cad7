"""Ratios with 95 % intervals, by a seeded bootstrap over pairs of measurements.

A pair is what two peers gave in the same turn, so it shares the machine's drift. Pairs are taken to
be independent: measurements that are not, such as the windows of one round, go in as one pair.
"""

import math
import random
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

DRAWS = 2000
FEWEST_PAIRS = 5
NORMAL = statistics.NormalDist()


class Ratio(NamedTuple):
    """`draws` are its values on resampled pairs. There are none if the pairs were too few."""

    value: float
    draws: list[float]
    pairs: int

    def interval(self) -> tuple[float, float] | None:
        """Percentiles of few pairs lie too close, so they are widened as Student's t is."""
        if not self.draws:
            return None
        z, freedom = NORMAL.inv_cdf(0.975), self.pairs - 1
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        outside = int(DRAWS * NORMAL.cdf(-t * math.sqrt(self.pairs / freedom)))
        ordered = sorted(self.draws)
        return ordered[outside], ordered[-1 - outside]


def ratio(
    pairs: Sequence[tuple[float, float]],
    seed: str,
    middle: Callable[[Sequence[float]], float] = statistics.median,
) -> Ratio:
    """Divide the middle of the pairs' first members by that of their second."""

    def of(chosen: Sequence[tuple[float, float]]) -> float:
        above, below = zip(*chosen, strict=True)
        return middle(above) / middle(below)

    rng, count = random.Random(seed), DRAWS if len(pairs) >= FEWEST_PAIRS else 0
    return Ratio(
        of(pairs), [of(rng.choices(pairs, k=len(pairs))) for _ in range(count)], len(pairs)
    )


def geometric_mean(ratios: Sequence[Ratio]) -> Ratio:
    """The ratios must come from different pairs and seeds."""
    mean = statistics.geometric_mean
    draws = [mean(each) for each in zip(*(r.draws for r in ratios), strict=False)]
    return Ratio(mean([r.value for r in ratios]), draws, sum(r.pairs for r in ratios))
