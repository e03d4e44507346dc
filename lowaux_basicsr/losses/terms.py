"""Pixel-space terms, each a function of the error: prediction minus target."""

import torch
from torch import Tensor

LOG_MSE_FLOOR = 3e-4  # 35 dB: a picture that is already this good stops pulling


def mse(error: Tensor) -> Tensor:
    return error.square().mean()


def gradient(error: Tensor) -> Tensor:
    return error.diff(dim=-2).abs().mean() + error.diff(dim=-1).abs().mean()


def log_mse(error: Tensor) -> Tensor:
    """The mean over pictures of what PSNR measures, so that a faint reflection counts as much as a strong one."""
    return torch.log1p(error.square().mean((1, 2, 3)) / LOG_MSE_FLOOR).mean()
