"""Datasets: where pictures are stored, how samples are made from them, and in which order they come."""

from .mixed import SceneBalancedMixedDataset
from .sets import ReflectionPairDataset, RRWDataset

DATASETS = {kind.__name__: kind for kind in (SceneBalancedMixedDataset, ReflectionPairDataset, RRWDataset)}

__all__ = ["DATASETS", "RRWDataset", "ReflectionPairDataset", "SceneBalancedMixedDataset"]
