"""A test run, as BasicSR's loop drives it."""

from collections.abc import Mapping
from pathlib import Path

from ..data.sets import EvaluationSet
from ..evaluation.evaluator import evaluate
from ..evaluation.methods import Method
from .macro_hook import MacroAveragingHook


class Benchmark:
    def __init__(self, methods: Mapping[str, Method], sets: list[EvaluationSet], folder: Path) -> None:
        self.methods, self.sets, self.folder = methods, sets, folder
        self.hook = MacroAveragingHook([one.name for one in sets])

    def validate(self, dataset: EvaluationSet, save_pictures: bool) -> None:
        pictures = self.folder / "visualization" if save_pictures else None
        if results := self.hook.collect(dataset.name, evaluate(self.methods, dataset, pictures)):
            self.hook.publish(results, {name: method.note for name, method in self.methods.items()}, self.folder)
