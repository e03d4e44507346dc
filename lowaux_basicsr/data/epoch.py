"""The plan of an epoch: a function of the seed and the epoch's number, and of nothing else."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Protocol

import numpy as np
from numpy.random import Generator

from .stores import Pair


class Plannable(Protocol):
    def round(self, rng: Generator) -> list[Pair]:
        """Everything that the source offers before it repeats itself, in the order in which to take it."""

    def draw(self, count: int, rng: Generator) -> list[Pair]: ...


def apportion(total: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to `shares`: by largest remainder, with ties to the earlier one."""
    exact = [Fraction(str(share)) for share in shares]
    quotas = [total * share / sum(exact) for share in exact]
    counts = [int(quota) for quota in quotas]
    by_remainder = sorted(range(len(shares)), key=lambda index: counts[index] - quotas[index])
    for index in by_remainder[: total - sum(counts)]:
        counts[index] += 1
    return counts


def plan_exactly(
    sources: Sequence[Plannable], shares: Sequence[float], size: int, rng: Generator
) -> list[tuple[int, Pair]]:
    """For each place in the epoch: the source's number and its item."""
    counts = apportion(size, shares)
    plan = [(index, item) for index, source in enumerate(sources) for item in source.draw(counts[index], rng)]
    return [plan[place] for place in rng.permutation(size)]


def plan_randomly(
    sources: Sequence[Plannable], shares: Sequence[float], size: int, rng: Generator
) -> list[tuple[int, Pair]]:
    """The authors' way: a source and one of its items, drawn anew for each place."""
    offers = [source.round(rng) for source in sources]
    chosen = rng.choice(len(sources), size, p=np.divide(shares, sum(shares))).tolist()
    return [(index, offers[index][rng.integers(len(offers[index]))]) for index in chosen]
