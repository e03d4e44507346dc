"""Training objectives. They see pictures only, and so work with any network."""

from .lowaux import LowAuxLoss, LowAuxOptions

LOSSES = {"LowAuxLoss": LowAuxLoss}
LossOptions = LowAuxOptions

__all__ = ["LOSSES", "LossOptions", "LowAuxLoss"]
