"""A separable Gaussian as two small matrix products."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor


@lru_cache(maxsize=32)
def _gaussian_matrix(length: int, taps: int, sigma: float, device: torch.device) -> Tensor:
    """Row i holds the weights of output i, with the taps that fall outside reflected back in."""
    kernel = np.exp(-0.5 * ((np.arange(taps) - taps // 2) / sigma) ** 2)
    sources = np.lib.stride_tricks.sliding_window_view(np.pad(np.arange(length), taps // 2, "reflect"), taps)
    matrix = np.zeros((length, length))
    np.add.at(matrix, (np.arange(length)[:, None], sources), kernel / kernel.sum())
    with torch.inference_mode(False):
        return torch.tensor(matrix, dtype=torch.float32, device=device)


def lowpass(pictures: Tensor, taps: int, sigma: float) -> Tensor:
    """Blur the last two axes, in float32, after reflect padding (the edge pixel is not repeated)."""
    rows, columns = (_gaussian_matrix(length, taps, sigma, pictures.device) for length in pictures.shape[-2:])
    with torch.autocast(pictures.device.type, enabled=False):
        return rows @ pictures.float() @ columns.T
