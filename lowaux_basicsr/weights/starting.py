"""The weights that a training run starts from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..archs import Network, RDNet
from ..archs.rdnet.options import PUBLISHED_BACKBONE
from ..errors import UserError
from .fitting import fill
from .loading import remedy_for
from .pretrained import timm_backbone
from .reading import State, below
from .recognition import combine, recognise


def _part_state(network: Network, part: str, source: str | Path) -> State:
    if isinstance(network, RDNet) and part == "backbone" and network.options.backbone != PUBLISHED_BACKBONE:
        file = source if isinstance(source, Path) else None
        state = timm_backbone(network.options.backbone, network.options.backbone_levels, file)
        return {key: state[key] for key in network.backbone.state_dict(prefix="backbone.")}
    if not isinstance(source, Path):
        raise UserError(f"timm has no weights for this {part}. Name the released file in path:pretrain_{part}.")
    weights = recognise(source)
    return weights.state if weights else {}


def initialise(
    network: Network, checkpoint: Sequence[Path], parts: Mapping[str, str | Path | None]
) -> dict[str, Any] | None:
    """Load a checkpoint, and the pretrained parts that it lacks from `parts`: a file, `timm` or `random` each.

    Returns the checkpoint's selection.
    """
    weights = combine(checkpoint) if checkpoint else None
    state = dict(weights.state) if weights else network.state_dict()
    for part in network.pretrained_parts:
        source, module = parts.get(part), network.get_submodule(part)
        if weights and (source is None or below(state, f"{part}.")):
            continue
        if source is None:
            raise UserError(
                f"The {part} has no weights. Name a checkpoint in path:pretrain_network_g, or set "
                f"path:pretrain_{part} to a file, or to `random` for a dry run."
            )
        if source != "random":
            own = below(_part_state(network, part, source), f"{part}.")
            fill(module, own, str(source), f"path:pretrain_{part} must name this {part}'s weights.")
        state |= module.state_dict(prefix=f"{part}.")
    if weights:
        origin = " + ".join(map(str, checkpoint))
        fill(network, state, origin, f"{remedy_for(weights)} network_g must describe the checkpoint's network.")
    return weights.selection if weights else None
