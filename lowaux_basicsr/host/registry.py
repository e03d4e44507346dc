"""Our entries in BasicSR's registries."""

from . import compat  # noqa: F401  # isort: skip
from basicsr.utils.registry import ARCH_REGISTRY, DATASET_REGISTRY, LOSS_REGISTRY, MODEL_REGISTRY

from ..archs import NETWORKS
from ..data import DATASETS
from ..losses import LOSSES, TERMS
from .model import ReflectionModel


def register() -> None:
    """Safe to call twice. A name that another plugin took first stays theirs; our own runs do not depend on it."""
    for registry, entries in (
        (ARCH_REGISTRY, NETWORKS.values()),
        (LOSS_REGISTRY, [*LOSSES.values(), *TERMS]),
        (DATASET_REGISTRY, DATASETS.values()),
        (MODEL_REGISTRY, [ReflectionModel]),
    ):
        for entry in entries:
            if entry.__name__ not in registry:
                registry.register(entry)
