"""Everything that a run needs, opened and checked before any of its folders is touched."""

from .benchmark import prepare_benchmark
from .training import prepare_training

__all__ = ["prepare_benchmark", "prepare_training"]
