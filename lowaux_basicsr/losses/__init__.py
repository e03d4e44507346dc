"""Training objectives. They see pictures only, and so work with any network."""

from typing import Annotated

from pydantic import Field

from .ibcln import IBCLNLoss, IBCLNLossOptions
from .labels import UnifiedLabel
from .lowaux import LowAuxLoss, LowAuxOptions
from .objective import Objective
from .perceptual import VGG19PerceptualLoss
from .separation import LayerContentLoss, LayerExclusionLoss, LayerReconstructionLoss, SeparationLoss, SeparationOptions

LOSSES: dict[str, type[Objective]] = {kind.__name__: kind for kind in (LowAuxLoss, SeparationLoss, IBCLNLoss)}
LossOptions = Annotated[LowAuxOptions | SeparationOptions | IBCLNLossOptions, Field(discriminator="type")]
#: Registered too, for models of other plugins.
TERMS = (UnifiedLabel, LayerContentLoss, LayerExclusionLoss, LayerReconstructionLoss, VGG19PerceptualLoss)

__all__ = ["LOSSES", "TERMS", "IBCLNLoss", "LossOptions", "LowAuxLoss", "Objective", "SeparationLoss"]
