"""Cleaning a picture of any size: the network sees a small copy, and only its correction is enlarged."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from ..archs import Network
from ..errors import UserError
from ..pictures import Picture, Pixels, to_unit
from .correction import Correction
from .predict import as_batch, as_pixels, run

#: The side of a square with the most pixels that a network sees. The benchmark's 540×400 pictures fit.
WORKING_SIDE = 480
MAX_STRENGTH = 2


def best_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"The device {name} cannot be used here. Choose auto, cpu, cuda, cuda:N or mps.") from error


def shrunk(colours: Pixels, side: int) -> Pixels:
    """With at most `side`² pixels."""
    height, width = colours.shape[:2]
    if (scale := side / math.sqrt(height * width)) >= 1:
        return colours
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return np.atleast_3d(cv2.resize(colours, size, interpolation=cv2.INTER_AREA))


@dataclass(frozen=True)
class Cleaner:
    """Call it with grey or RGB pixels (uint8, uint16, or float32 in [0, 1]); it returns the same shape and type."""

    network: Network
    strength: float = 1
    """0 returns the input, 1 the network's result."""
    ensemble: bool = False
    """Average the corrections of the picture and its three flips."""
    working_side: int = WORKING_SIDE

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= MAX_STRENGTH:
            raise UserError(f"The strength must be from 0 to {MAX_STRENGTH}, not {self.strength}.")
        if self.working_side < 32:
            raise UserError(f"The working side must be 32 or more, not {self.working_side}.")

    def __call__(self, pixels: Pixels) -> Pixels:
        colours = np.atleast_3d(pixels)
        shaped = pixels.ndim in (2, 3) and pixels.size and colours.shape[2] in (1, 3)
        if not shaped or pixels.dtype not in (np.uint8, np.uint16, np.float32):
            raise UserError(f"Expected H×W or H×W×3 of uint8, uint16 or float32, not {pixels.shape} of {pixels.dtype}.")
        if self.strength == 0:
            return pixels.copy()
        return self.correction(colours).scaled(self.strength).apply(colours).reshape(pixels.shape)

    def correction(self, colours: Pixels) -> Correction:
        small = to_unit(Picture(shrunk(colours, self.working_side)).rgb)
        batch = as_batch(small, self.network)
        results = []
        for axes in ([], [3], [2], [2, 3]) if self.ensemble else ([],):
            layers = run(self.network, batch.flip(axes))
            results.append((layers.transmission if layers.correction is None else layers.correction).flip(axes))
        result = as_pixels(torch.stack(results).mean(dim=0))
        if result.shape[2] == 6:
            return Correction(*np.split(result, 2, axis=2))
        return Correction.edge_aware(small, result)
