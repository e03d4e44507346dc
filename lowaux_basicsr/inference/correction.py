"""A correction is a pair of coarse maps, gain and offset. Found on a small copy, it applies at any resolution."""

from typing import NamedTuple

import cv2
import numpy as np

from ..pictures import Pixels, from_unit, to_unit

STRIP_PIXELS = 1 << 16  # small enough to stay in the cache


class Correction(NamedTuple):
    gain: Pixels
    offset: Pixels

    @classmethod
    def edge_aware(cls, before: Pixels, after: Pixels, radius: int = 2, damping: float = 1e-3) -> "Correction":
        """The gain is the local slope of `after` against `before`, as in a guided filter; the offset does the rest.

        So detail that only the full picture has gets the contrast that the network gave to its surroundings.
        """

        def mean(values: Pixels) -> Pixels:
            return cv2.blur(values, (2 * radius + 1,) * 2)

        change, level = after - before, mean(before)
        variance = (mean(before * before) - level**2).clip(min=0)
        gain = 1 + mean((mean(before * change) - level * mean(change)) / (variance + damping))
        return cls(gain, after - gain * before)

    def scaled(self, strength: float) -> "Correction":
        return Correction(1 + strength * (self.gain - 1), strength * self.offset)

    def apply(self, colours: Pixels) -> Pixels:
        """Bilinear enlarging, strip by strip, so that no float copy of the whole picture is ever made."""
        height, width, channels = colours.shape
        maps = [part.mean(axis=2) if channels == 1 else part for part in self]
        gain, offset = (np.atleast_3d(cv2.resize(part, (width, len(part)))) for part in maps)
        places = ((np.arange(height) + 0.5) * len(gain) / height - 0.5).clip(0, len(gain) - 1)
        above = places.astype(int)
        below, weights = np.minimum(above + 1, len(gain) - 1), (places - above).astype(np.float32)[:, None, None]
        result = np.empty_like(colours)
        step = max(1, STRIP_PIXELS // width)
        for rows in (slice(top, top + step) for top in range(0, height, step)):
            strip_gain, strip_offset = (
                part[above[rows]] * (1 - weights[rows]) + part[below[rows]] * weights[rows] for part in (gain, offset)
            )
            strip = strip_gain * to_unit(colours[rows]) + strip_offset
            result[rows] = strip.clip(0, 1) if colours.dtype.kind == "f" else from_unit(strip, colours.dtype)
        return result
