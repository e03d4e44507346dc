"""Scores methods on a set, with the pictures dealt out over the ranks."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..data.sets import EvaluationSet
from ..errors import UserError
from ..pictures import Picture, from_unit, to_unit, write_picture
from ..ranks import sharded_map
from .methods import Method, NetworkMethod
from .metrics import Scores, score


class ImageResult(NamedTuple):
    method: str
    dataset: str
    image: str
    scores: Scores


def evaluate(
    methods: Mapping[str, Method], dataset: EvaluationSet, save_to: Path | None = None, threads: int = 1
) -> list[ImageResult]:
    """Every rank gets all results. Networks' predictions go to `save_to/<method>/<set>/<picture>.png`."""

    def score_pair(index: int) -> list[ImageResult]:
        image, (mixed, target) = dataset.pairs[index].name, dataset.read(index)
        results = []
        for name, method in methods.items():
            prediction = method.predict(dataset.name, image, mixed)
            if prediction.shape != target.shape:
                raise UserError(
                    f"{name}'s {dataset.name}/{image} is {prediction.shape[1]}×{prediction.shape[0]}, but its target "
                    f"is {target.shape[1]}×{target.shape[0]}. Predict at the target's size."
                )
            if save_to and isinstance(method, NetworkMethod):
                write_picture(save_to / name / dataset.name / f"{image}.png", Picture(from_unit(to_unit(prediction))))
            results.append(ImageResult(name, dataset.name, image, score(prediction, target)))
        return results

    return [
        result for results in sharded_map(score_pair, range(len(dataset)), dataset.name, threads) for result in results
    ]
