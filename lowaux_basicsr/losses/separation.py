"""The objective of ERRNet, DSRNet, DSIT and GFRRN: content, exclusion, perceptual and reconstruction terms."""

from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from ..archs import Layers
from . import terms
from .labels import UnifiedLabel
from .objective import Objective, ObjectiveOptions
from .perceptual import VGG19PerceptualLoss

ContentWeights = tuple[NonNegativeFloat, NonNegativeFloat]


class SeparationOptions(ObjectiveOptions):
    """The defaults are GFRRN's, as released. Terms on layers that a network lacks must be 0."""

    type: Literal["SeparationLoss"] = "SeparationLoss"
    content_t: ContentWeights = (0.3, 0.6)
    """Weights of the transmission's MSE and of its gradient term."""
    content_r: ContentWeights = (0.3, 0.6)
    """Likewise for the reflection."""
    content_n: ContentWeights = (0.3, 0)
    """Likewise for the residual, which only the unified label has a target for."""
    exclusion: NonNegativeFloat = 1
    """Against edges that both layers have."""
    perceptual: NonNegativeFloat = 0.01
    """L1 distance between the VGG19 features of transmission and target."""
    reconstruction: NonNegativeFloat = 0.2
    """L1 distance between the input and the sum of the layers."""
    label: Literal["unified", "difference", "legacy"] = "unified"
    """The reflection's target: low-pass M − T; clipped M − T; or that for real pairs and the true one for synthetic."""
    clip_labels: bool = True
    """`unified`: clip to [0, 1], as GFRRN's code does and its paper does not."""


class LayerContentLoss(nn.Module):
    def __init__(self, mse: float = 0.3, gradient: float = 0.6) -> None:
        super().__init__()
        self.mse, self.gradient = mse, gradient

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        error = prediction - target
        return self.mse * terms.mse(error) + self.gradient * terms.gradient(error)


class LayerExclusionLoss(nn.Module):
    """Over two directions and three scales."""

    def forward(self, transmission: Tensor, reflection: Tensor) -> Tensor:
        values = []
        for scale in range(3):
            if scale:
                transmission, reflection = (
                    F.interpolate(x, scale_factor=0.5, mode="bilinear") for x in (transmission, reflection)
                )
            for axis in (-2, -1):
                own, other = transmission.diff(dim=axis), reflection.diff(dim=axis)
                balance = 2 * own.abs().mean() / (other.abs().mean() + 1e-6)
                values.append((((own / 2).tanh() * (balance * other / 2).tanh()).square().mean() + 1e-6) ** 0.25)
        return torch.stack(values).mean()


class LayerReconstructionLoss(nn.Module):
    def forward(self, mixed: Tensor, *layers: Tensor | None) -> Tensor:
        return (mixed - sum(layer for layer in layers if layer is not None)).abs().mean()


class SeparationLoss(Objective):
    """Takes the fields of `SeparationOptions` as keywords."""

    options: SeparationOptions

    def __init__(self, **keywords: Any) -> None:
        super().__init__()
        self.options = options = SeparationOptions(**keywords)
        self.needs_synthesis_labels = options.label == "legacy"
        self.unified_label = UnifiedLabel(options.clip_labels)
        self.content_t, self.content_r, self.content_n = (
            LayerContentLoss(*weights) for weights in (options.content_t, options.content_r, options.content_n)
        )
        self.exclusion, self.reconstruction = LayerExclusionLoss(), LayerReconstructionLoss()
        self.perceptual = VGG19PerceptualLoss(options.vgg19) if options.perceptual else None

    @property
    def needs_reflection(self) -> bool:
        return any((self.options.lowaux, *self.options.content_r, self.options.exclusion, self.options.reconstruction))

    def forward(
        self, layers: Layers, mixed: Tensor, target: Tensor, reflection: Tensor | None = None, **_others: Tensor
    ) -> dict[str, Tensor]:
        options, values = self.options, {"content_t": self.content_t(layers.transmission, target)}
        if self.perceptual is not None:
            values["perceptual"] = options.perceptual * self.perceptual(layers.transmission, target)
        if layers.reflection is None:
            return values
        if options.label == "unified":
            reflection, residual = self.unified_label(mixed, target)
            if layers.residual is not None:
                values["content_n"] = self.content_n(layers.residual, residual)
        elif options.label == "difference" or reflection is None:
            reflection = (mixed - target).clamp(0, 1)
        values["content_r"] = self.content_r(layers.reflection, reflection)
        values["reconstruction"] = options.reconstruction * self.reconstruction(mixed, *layers[:3])
        if options.exclusion:
            values["exclusion"] = options.exclusion * self.exclusion(layers.transmission, layers.reflection)
        if options.lowaux:
            values["lowaux"] = options.lowaux * self.lowaux(layers.reflection, mixed - target)
        return values
