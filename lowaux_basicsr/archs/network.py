"""What all networks share: one output type and one padding rule."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..strict import StrictOptions


class Layers(NamedTuple):
    """A picture taken apart. Nothing is clamped."""

    transmission: Tensor
    reflection: Tensor | None = None
    residual: Tensor | None = None
    """What of the input neither layer explains."""
    smaller: tuple[Tensor, ...] = ()
    """Side outputs of the transmission at lower resolutions, for training."""
    earlier: tuple["Layers", ...] = ()
    """The estimates that led up to this one, oldest first, if they were asked for."""
    correction: Tensor | None = None
    """Where a network predicts them: coarse maps of three gains and three offsets that turn input into transmission."""

    def map(self, change: Callable[[Tensor], Tensor]) -> "Layers":
        """Change every layer that has the input's size."""
        return self._replace(
            transmission=change(self.transmission),
            reflection=None if self.reflection is None else change(self.reflection),
            residual=None if self.residual is None else change(self.residual),
            earlier=tuple(layers.map(change) for layers in self.earlier),
        )


class Network(nn.Module):
    """Takes float32 RGB in [0, 1], N×3×H×W of any size, and returns `Layers` of that size."""

    options: StrictOptions
    """The constructor's arguments, which checkpoints store."""
    pretrained_parts: tuple[str, ...] = ()
    """Children that start from pretrained weights, named by `path:pretrain_<part>`."""
    working_size: int | None = None
    """Set where the network itself shrinks its input, and so takes pictures of any size at a fixed cost."""
    size_multiple: int = 32
    smallest_side: int = 1
    has_reflection: bool = True

    def forward(self, image: Tensor, *, reflection: bool = True, earlier: bool = False) -> Layers:
        """`reflection=False` skips work that only the reflection needs; `earlier=True` is for training."""
        if image.ndim != 4 or image.shape[1] != 3 or not image.is_floating_point():
            raise ValueError(f"Expected float RGB of shape N×3×H×W, got {image.dtype} of shape {tuple(image.shape)}")
        height, width = image.shape[2:]
        if self.working_size:
            return self.separate(image, reflection, earlier)
        multiple = self.size_multiple
        margins: list[Any] = [
            torch.sym_max(self.smallest_side, (side + multiple - 1) // multiple * multiple) - side
            for side in (width, height)
        ]
        padded = F.pad(image, (0, margins[0], 0, margins[1]), mode="replicate").contiguous(
            memory_format=torch.channels_last
        )
        layers = self.separate(padded, reflection, earlier)._replace(correction=None)  # its maps span the padding too
        return layers.map(lambda layer: layer.narrow(2, 0, height).narrow(3, 0, width))

    def separate(self, image: Tensor, reflection: bool, earlier: bool) -> Layers:
        """The network proper, on a padded picture."""
        raise NotImplementedError

    def parameter_groups(self) -> dict[str, list[nn.Parameter]]:
        """The trained parameters: those of the `backbone`, and the `rest`."""
        groups: dict[str, list[nn.Parameter]] = {"backbone": [], "rest": []}
        for name, parameter in self.named_parameters():
            if parameter.requires_grad:
                groups["backbone" if name.startswith("backbone.") else "rest"].append(parameter)
        return groups
