"""RDNet's objective with LowAux: the reflection is also matched to the residual M − T in its low frequencies."""

from collections import defaultdict
from typing import Any, Literal

import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor

from ..archs import Layers
from . import terms
from .lowpass import lowpass
from .objective import Objective, ObjectiveOptions
from .perceptual import RDNET_TAPS, VGG19PerceptualLoss


class LowAuxOptions(ObjectiveOptions):
    """A weight for each term; 0 switches it off. The defaults are R4's and R5's."""

    type: Literal["LowAuxLoss"] = "LowAuxLoss"
    pixel_t: NonNegativeFloat = 1
    """MSE of the transmission."""
    gradient: NonNegativeFloat = 1
    """L1 distance between the transmission's gradients and the target's."""
    perceptual: NonNegativeFloat = 1
    """L1 distance between their VGG19 features."""
    log_mse_t: NonNegativeFloat = 0
    """Mean logarithm of each transmission's MSE. Not in the paper."""
    pixel_r: NonNegativeFloat = 1
    """MSE of the reflection against `reflection_target`."""
    lowaux: NonNegativeFloat = 0.2
    """MSE between the low-pass reflection and the low-pass residual."""
    reflection_target: Literal["residual", "lowpass"] = "residual"
    """What `pixel_r` aims at: M − T, or its low-pass version (R3)."""


class LowAuxLoss(Objective):
    """Takes the fields of `LowAuxOptions` as keywords."""

    options: LowAuxOptions

    def __init__(self, **keywords: Any) -> None:
        super().__init__()
        self.options = LowAuxOptions(**keywords)
        if self.options.perceptual:
            self.perceptual = VGG19PerceptualLoss(self.options.vgg19, RDNET_TAPS)

    @property
    def needs_reflection(self) -> bool:
        return self.options.lowaux > 0 or self.options.pixel_r > 0

    def forward(self, layers: Layers, mixed: Tensor, target: Tensor) -> dict[str, Tensor]:
        """Output k of K counts k/K."""
        outputs = [*layers.earlier, layers]
        labels = {size: self._labels(mixed, target, size) for size in {out.transmission.shape[2:] for out in outputs}}
        totals: dict[str, Any] = defaultdict(float)
        for number, output in enumerate(outputs, start=1):
            for name, value in self._terms(output, *labels[output.transmission.shape[2:]]).items():
                totals[name] += getattr(self.options, name) * number / len(outputs) * value
        return dict(totals)

    def _labels(self, mixed: Tensor, target: Tensor, size: tuple[int, ...]) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Target, residual and the target's VGG features, once for all outputs of this size."""
        target, residual = target.detach(), (mixed - target).detach()
        if size != target.shape[2:]:
            target, residual = (F.interpolate(label, size, mode="bilinear") for label in (target, residual))
        return target, residual, self.perceptual.features(target) if self.options.perceptual else []

    def _terms(self, output: Layers, target: Tensor, residual: Tensor, features: list[Tensor]) -> dict[str, Tensor]:
        options, error = self.options, output.transmission - target
        # The two pixel terms stay in the graph at weight 0 too: DDP waits for a gradient of every parameter.
        values = {"pixel_t": terms.mse(error)}
        if options.gradient:
            values["gradient"] = terms.gradient(error)
        if options.log_mse_t:
            values["log_mse_t"] = terms.log_mse(error)
        if options.perceptual:
            values["perceptual"] = self.perceptual(output.transmission, features)
        if output.reflection is not None:
            aim = lowpass(residual, options.taps, options.sigma) if options.reflection_target == "lowpass" else residual
            values["pixel_r"] = terms.mse(output.reflection - aim)
            if options.lowaux:
                values["lowaux"] = self.lowaux(output.reflection, residual)
        return values
