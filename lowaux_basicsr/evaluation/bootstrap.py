"""Paired bootstrap intervals. They resample scenes, since retakes of one scene are no independent evidence."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .averaging import MACRO
from .evaluator import ImageResult
from .standing import Standing

RESAMPLES = 10_000
_AT_ONCE = 100


class Difference(NamedTuple):
    """In the protocol's headline PSNR, with its 95% interval."""

    method: str
    against: str
    mean: float
    low: float
    high: float


def differences(results: Iterable[ImageResult], standing: Standing) -> list[Difference]:
    """Of every method from every earlier one. Each set is resampled by itself, the same way for all methods."""
    psnr: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        psnr[result.method][result.dataset].append(result.scores.psnr)
    rng, totals = np.random.default_rng(0), []
    for name in standing.averaged:
        _, scenes = np.unique(standing.sets[name].scenes, return_inverse=True)
        # For each scene: its number of pictures, then each method's sum.
        sums = np.stack([np.bincount(scenes), *(np.bincount(scenes, sets[name]) for sets in psnr.values())], axis=1)
        draws = (rng.integers(len(sums), size=(_AT_ONCE, len(sums))) for _ in range(RESAMPLES // _AT_ONCE))
        totals.append(np.vstack([sums.sum(axis=0), *(sums[drawn].sum(axis=1) for drawn in draws)]))
    pooled = np.array(totals) if standing.protocol.headline == MACRO else np.sum(totals, axis=0, keepdims=True)
    averages = dict(zip(psnr, (pooled[..., 1:] / pooled[..., :1]).mean(axis=0).T, strict=True))
    gaps = {(later, earlier): averages[later] - averages[earlier] for earlier, later in combinations(averages, 2)}
    return [
        Difference(*names, float(gap[0]), *np.percentile(gap[1:], (2.5, 97.5)).tolist()) for names, gap in gaps.items()
    ]
