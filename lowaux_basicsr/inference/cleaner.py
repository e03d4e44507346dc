"""Cleaning a picture of any size: the network sees a small copy, and only its correction is enlarged."""

import hashlib
import math
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
import torch

from ..archs import Separator
from ..errors import UserError
from ..pictures import Picture, Pixels, to_unit
from .correction import Correction
from .int8 import Int8Network
from .predict import as_batch, as_pixels, exact_and_unsearched, run

#: The side of a square with the most pixels that a network sees. The benchmark's 540×400 pictures fit.
WORKING_SIDE = 480
MAX_STRENGTH = 2
#: Threads take turns at the network, which uses every core by itself and may keep state between calls.
_NETWORK_TURN = threading.Lock()


def best_device(name: str = "auto") -> torch.device:
    """Return the device of this name, or for "auto" the fastest that there is."""
    if name == "auto":
        name = "cpu"
        if torch.cuda.is_available():
            name = "cuda"
        elif torch.backends.mps.is_available():
            name = "mps"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"The device {name} cannot be used here. Choose auto, cpu, cuda, cuda:N or mps.") from error


def shrunk(colours: Pixels, side: int) -> Pixels:
    """Return the picture with at most `side`² pixels."""
    height, width = colours.shape[:2]
    scale = side / math.sqrt(height * width)
    if scale >= 1:
        return colours
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    if scale < 0.25 and height % 2 == 0 and width % 2 == 0:  # OpenCV halves far faster than it shrinks otherwise
        colours = cv2.resize(colours, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    return np.atleast_3d(cv2.resize(colours, size, interpolation=cv2.INTER_AREA))


@dataclass(frozen=True)
class Cleaner:
    """Call it with grey or RGB pixels (uint8, uint16, or float32 in [0, 1]); it returns the same shape and type."""

    network: Separator
    strength: float = 1
    """0 returns the input, 1 the network's result."""
    ensemble: bool = False
    """With this, the corrections of the picture and its three flips are averaged."""
    working_side: int = WORKING_SIDE
    _turn: AbstractContextManager[object] = field(default=_NETWORK_TURN, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= MAX_STRENGTH:
            raise UserError(f"The strength must be from 0 to {MAX_STRENGTH}, not {self.strength}.")
        if self.working_side < 32:
            raise UserError(f"The working side must be 32 or more, not {self.working_side}.")

    def __call__(self, pixels: Pixels, *, full_circle: bool = False) -> Pixels:
        """Return the cleaned pixels. `full_circle` is for a 360° picture, whose left and right ends must meet."""
        colours = np.atleast_3d(pixels)
        shaped = pixels.ndim in (2, 3) and pixels.size and colours.shape[2] in (1, 3)
        if not shaped or pixels.dtype not in (np.uint8, np.uint16, np.float32):
            raise UserError(f"Expected H×W or H×W×3 of uint8, uint16 or float32, not {pixels.shape} of {pixels.dtype}.")
        if self.strength == 0:
            return pixels.copy()
        correction = self.correction(colours, full_circle)
        return correction.scaled(self.strength).apply(colours).reshape(pixels.shape)

    def correction(self, colours: Pixels, full_circle: bool = False) -> Correction:
        """Return the maps that the network finds on a small copy of the picture."""
        small = to_unit(Picture(shrunk(colours, self.working_side)).rgb)
        correction = self._estimate(small)
        if not full_circle:
            return correction
        height, width = small.shape[:2]
        from_behind = self._estimate(np.roll(small, width // 2, axis=1))
        return correction.resized(width, height).closed(from_behind.resized(width, height))

    @contextmanager
    def for_many_threads(self) -> Iterator["Cleaner"]:
        """Yield the cleaner to use while each core has a photo. A small network then runs on its photo's core alone."""
        is_small = getattr(self.network.network, "working_size", None)
        if not is_small or isinstance(self.network, Int8Network) or not next(self.network.parameters()).is_cpu:
            yield self
            return
        threads = torch.get_num_threads()
        # torch's settings are the process's, so they are made once here, and other cleaners wait.
        with _NETWORK_TURN, exact_and_unsearched():
            torch.set_num_threads(1)
            try:
                yield replace(self, _turn=nullcontext())
            finally:
                torch.set_num_threads(threads)

    def fingerprint(self) -> str:
        """Return a digest of the network, its weights and the settings, which together decide the result."""
        parts = [type(module).__name__ for module in self.network.modules()]
        settings = (parts, self.network.options, float(self.strength), self.ensemble, self.working_side)
        digest = hashlib.sha256(repr(settings).encode())
        for tensor in [*self.network.parameters(), *self.network.buffers()]:
            digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def _estimate(self, small: Pixels) -> Correction:
        batch = as_batch(small, self.network)
        flips: list[list[int]] = [[]]
        if self.ensemble:
            flips += [[3], [2], [2, 3]]
        results = []
        with self._turn:
            for axes in flips:
                layers = run(self.network, batch.flip(axes))
                output = layers.transmission if layers.correction is None else layers.correction
                results.append(output.flip(axes))
            result = as_pixels(torch.stack(results).mean(dim=0))
        if result.shape[2] == 6:
            return Correction(*np.split(result, 2, axis=2))
        return Correction.edge_aware(small, result)
