"""The macro-averaging hook. BasicSR evaluates set by set and calls nothing after the last, so this collects them."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..evaluation.averaging import summarise
from ..evaluation.evaluator import ImageResult
from ..evaluation.standing import Standing
from ..evaluation.tables import as_text, write_results
from ..ranks import on_first_rank

logger = logging.getLogger("basicsr")


class MacroAveragingHook:
    def __init__(self, set_names: Sequence[str]) -> None:
        self.set_names = list(set_names)
        self.tensorboard: Any = None
        self._collected: dict[str, list[ImageResult]] = {}

    def collect(self, set_name: str, results: list[ImageResult]) -> list[ImageResult] | None:
        """Once every set has come in: all results, in the order of the sets."""
        self._collected[set_name] = results
        if len(self._collected) < len(self.set_names):
            return None
        return [result for name in self.set_names for result in self._collected.pop(name)]

    def publish(
        self,
        results: list[ImageResult],
        notes: Mapping[str, str],
        folder: Path,
        iteration: int | None = None,
        standing: Standing | None = None,
    ) -> None:
        """To the log, TensorBoard, CSV and JSON. A validation has an iteration, and a test a standing."""
        summary = summarise(results, standing.averaged if standing else None)
        title = (
            f"Protocol {standing.label}, data {standing.fingerprint}"
            if standing
            else f"Validation at iteration {iteration}"
        )
        logger.info("%s; also in %s:\n%s", title, folder, as_text(summary, notes))
        for method, averages in summary.items() if self.tensorboard else ():
            prefix = f"metrics/{method}" if iteration is None else "metrics"
            for name, average in averages.items():
                for metric, mean in average.means.items():
                    if mean is not None:
                        self.tensorboard.add_scalar(f"{prefix}/{name}/{metric}", mean, iteration or 0)
            self.tensorboard.flush()
        on_first_rank(lambda: write_results(folder, results, summary, notes, standing, iteration=iteration))
