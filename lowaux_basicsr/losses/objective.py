"""What whole objectives share, LowAux included: any of them can add it."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, field_validator
from torch import Tensor, nn

from ..strict import InputPath, StrictOptions
from . import terms
from .lowpass import lowpass


class ObjectiveOptions(StrictOptions):
    perceptual: NonNegativeFloat
    lowaux: NonNegativeFloat = 0
    """Weight of the MSE between the low-pass reflection and the low-pass residual M − T."""
    taps: PositiveInt = 31
    """Length of LowAux's Gaussian; odd."""
    sigma: PositiveFloat = 5
    """Its deviation, in pixels."""
    vgg19: Literal["download", "random"] | InputPath = "download"
    """VGG19's weights for `perceptual`: torchvision's download, a file, or `random` for a dry run."""

    @field_validator("taps")
    @classmethod
    def _odd(cls, taps: int) -> int:
        if taps % 2 == 0:
            raise ValueError("must be odd")
        return taps


class Objective(nn.Module):
    """Called with `Layers`, the input and the target, it returns the weighted terms whose sum is the loss."""

    options: ObjectiveOptions
    needs_synthesis_labels = False
    """Then it also takes a batch's `reflection` and `alpha`."""

    @property
    def needs_reflection(self) -> bool:
        """Whether the options ask for a term that a network without a reflection output cannot have."""
        return True

    def lowaux(self, reflection: Tensor, residual: Tensor) -> Tensor:
        """The filter is linear, so filtering the error filters both sides."""
        return terms.mse(lowpass(reflection - residual, self.options.taps, self.options.sigma))
