"""Scores methods on a set, with the pictures dealt out over the ranks."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..data.sets import EvaluationSet
from ..pictures import Picture, from_unit, to_unit, write_picture
from ..ranks import sharded_map
from .methods import Method, NetworkMethod
from .metrics import Scores, removal_errors, score
from .protocols import LOWAUX, Protocol


class ImageResult(NamedTuple):
    method: str
    dataset: str
    image: str
    scores: Scores
    under: float | None = None
    over: float | None = None
    """The MSE of under- and over-removal, where they were asked for."""


def evaluate(
    methods: Mapping[str, Method],
    dataset: EvaluationSet,
    save_to: Path | None = None,
    *,
    protocol: Protocol = LOWAUX,
    split_errors: bool = False,
    threads: int = 1,
) -> list[ImageResult]:
    """Every rank gets all results. Networks' predictions go to `save_to/<method>/<set>/<picture>.png`."""

    def score_pair(index: int) -> list[ImageResult]:
        image, (mixed, target) = dataset.pairs[index].name, dataset.read(index)
        results = []
        for name, method in methods.items():
            prediction = method.predict(dataset.name, image, mixed)
            if save_to and isinstance(method, NetworkMethod):
                write_picture(save_to / name / dataset.name / f"{image}.png", Picture(from_unit(to_unit(prediction))))
            if protocol.pooled_8_bit:
                prediction = from_unit(to_unit(prediction))
            errors = removal_errors(prediction, target, mixed) if split_errors else ()
            results.append(
                ImageResult(name, dataset.name, image, score(prediction, target, protocol.pooled_8_bit), *errors)
            )
        return results

    return [
        result for results in sharded_map(score_pair, range(len(dataset)), dataset.name, threads) for result in results
    ]
