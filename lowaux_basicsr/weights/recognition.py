"""Telling from their content what a set of weight files holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError
from . import rdnet_layouts
from .pretrained import vgg19_layers
from .reading import State, read_file, tensors_of
from .saving import check_version


@dataclass
class Weights:
    state: State = field(default_factory=dict)
    """Under our key names."""
    network: dict[str, Any] | None = None
    """The options that build the network, or None where the files hold only parts of one."""
    selection: dict[str, Any] | None = None
    """On which sets our trainer chose this checkpoint, if it did."""


def recognise(path: Path) -> Weights | None:
    content = read_file(path)
    state = tensors_of(content)
    if "format_version" in content and isinstance(content.get("network"), dict):
        check_version(content, path)
        return Weights(state, content["network"], content.get("selection"))
    if converted := rdnet_layouts.whole_network(state):
        return Weights(converted, {"type": "RDNet"})
    if converted := rdnet_layouts.companion(state):
        return Weights(converted)
    return Weights() if vgg19_layers(state) else None


def combine(paths: Sequence[Path]) -> Weights:
    """One checkpoint and its companions, in any order. Companions supply only what the checkpoint lacks."""
    found = []
    for path in paths:
        if (weights := recognise(path)) is None:
            raise UserError(
                f"{path} holds no network that we know. Give a net_g_*.pth from our trainer, or a released RDNet file."
            )
        found.append(weights)
    whole = [weights for weights in found if weights.network is not None]
    if len(whole) != 1:
        raise UserError(
            f"{', '.join(map(str, paths))}: found {len(whole)} whole networks. "
            "Give exactly one checkpoint, with any companions (rate estimator, VGG19) beside it."
        )
    whole[0].state = {key: value for weights in [*found, *whole] for key, value in weights.state.items()}
    return whole[0]
