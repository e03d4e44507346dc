"""Reflection removal for BasicSR. Importing this package loads neither torch nor BasicSR."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .weights.loading import load

__version__ = "0.1.0"
__all__ = ["load", "register"]


def register() -> None:
    """Import BasicSR and add our networks, losses, datasets and model to its registries."""
    from .host import registry

    registry.register()


def __getattr__(name: str) -> Any:
    if name == "load":
        from .weights.loading import load

        return load
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
