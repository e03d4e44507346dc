"""IBCLN's objective, less its adversarial term."""

from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor

from ..archs import Layers
from . import terms
from .objective import Objective, ObjectiveOptions
from .perceptual import IBCLN_TAPS, VGG19PerceptualLoss

SCALE_WEIGHTS = (1, 0.8, 0.6)  # full, half and quarter size


class IBCLNLossOptions(ObjectiveOptions):
    """All but `perceptual` are summed over the network's steps."""

    type: Literal["IBCLNLoss"] = "IBCLNLoss"
    pixel_t: NonNegativeFloat = 1
    """MSE of the transmission."""
    reconstruction: NonNegativeFloat = 10
    """MSE of the input rebuilt in linear light. Only pairs of the `ibcln` blend have it."""
    perceptual: NonNegativeFloat = 1
    """L1 distance of VGG19's first two levels, for the last transmission and its side outputs."""


def _linear(pictures: Tensor) -> Tensor:
    return pictures.clamp(min=0) ** 2.2


class IBCLNLoss(Objective):
    """Takes the fields of `IBCLNLossOptions` as keywords."""

    options: IBCLNLossOptions
    needs_synthesis_labels = True

    def __init__(self, **keywords: Any) -> None:
        super().__init__()
        self.options = options = IBCLNLossOptions(**keywords)
        self.perceptual = (
            VGG19PerceptualLoss(options.vgg19, IBCLN_TAPS, normalize=False) if options.perceptual else None
        )

    def forward(
        self, layers: Layers, mixed: Tensor, target: Tensor, alpha: Tensor, **_others: Tensor
    ) -> dict[str, Tensor]:
        """`alpha` is each pair's mixing weight, or 0 where none is known."""
        options, steps = self.options, []
        for transmission, reflection, *_ in (*layers.earlier, layers):
            assert reflection is not None
            unexplained = _linear(mixed) - _linear(reflection)
            errors = ((alpha > 0) * (alpha * _linear(layer) - unexplained) for layer in (transmission, target))
            step = {"pixel_t": terms.mse(transmission - target), "reconstruction": torch.add(*map(terms.mse, errors))}
            steps.append(step | ({"lowaux": self.lowaux(reflection, mixed - target)} if options.lowaux else {}))
        values = {name: getattr(options, name) * torch.stack([step[name] for step in steps]).sum() for name in steps[0]}
        if self.perceptual is not None:
            distances = [
                weight * self.perceptual(output, F.interpolate(target, output.shape[2:], mode="bilinear"))
                for weight, output in zip(SCALE_WEIGHTS, (layers.transmission, *layers.smaller), strict=False)
            ]
            values["perceptual"] = options.perceptual * torch.stack(distances).sum()
        return values
