"""From pictures' scores to per-set, macro and weighted averages."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from statistics import fmean

from .evaluator import ImageResult
from .metrics import METRICS, Scores

MACRO = "macro"
"""Every set counts the same."""
WEIGHTED = "weighted"
"""Every picture counts the same."""


@dataclass(frozen=True)
class Average:
    count: int
    means: dict[str, float | None]
    undefined: dict[str, int]
    """Per metric: the pictures left out of its mean."""
    flagged: int
    """Pictures whose PSNR is pooled or capped."""


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def average(scores: list[Scores]) -> Average:
    columns = {metric: [getattr(one, metric) for one in scores] for metric in METRICS}
    return Average(
        len(scores),
        {metric: _mean(values) for metric, values in columns.items()},
        {metric: values.count(None) for metric, values in columns.items()},
        sum(bool(one.flag) for one in scores),
    )


def summarise(results: Iterable[ImageResult], averaged: Collection[str] | None = None) -> dict[str, dict[str, Average]]:
    """Per method: each set's average, then `macro` and `weighted`, over the `averaged` sets or all."""
    grouped: dict[str, dict[str, list[Scores]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        grouped[result.method][result.dataset].append(result.scores)
    summary = {}
    for method, sets in grouped.items():
        per_set = {name: average(scores) for name, scores in sets.items()}
        counted = [name for name in sets if averaged is None or name in averaged]
        weighted = average([one for name in counted for one in sets[name]])
        means = {metric: _mean(per_set[name].means[metric] for name in counted) for metric in METRICS}
        macro = Average(weighted.count, means, weighted.undefined, weighted.flagged)
        summary[method] = {**per_set, MACRO: macro, WEIGHTED: weighted}
    return summary
