"""A picture in memory, and which files count as pictures."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image

from ..files import walk

pillow_heif.register_heif_opener()
# Once it has freed a block this large, glibc keeps picture-sized ones for reuse (mallopt(3), M_MMAP_THRESHOLD).
# Otherwise every temporary array is fresh pages from the kernel, which takes most of the metrics' time.
np.empty(30 << 20, np.uint8)

Pixels = NDArray[Any]
"""Height × width × channels: uint8, uint16, or float32 with 1 for white."""
FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], "JPEG"),
    **dict.fromkeys([".tif", ".tiff"], "TIFF"),
    **dict.fromkeys([".heic", ".heif", ".hif"], "HEIF"),
    ".png": "PNG",
    ".webp": "WEBP",
    ".bmp": "BMP",
}


@dataclass
class Picture:
    colours: Pixels
    """Upright, with one channel (grey) or three (RGB), in 8 or 16 bits."""
    alpha: Pixels | None = None
    icc_profile: bytes | None = None
    exif: Image.Exif = field(default_factory=Image.Exif)
    lossy: bool = False
    """Whether the file was compressed with loss."""
    full_size: tuple[int, int] | None = None
    """The file's upright height and width, which `colours` has too unless it is a preview."""

    @property
    def rgb(self) -> Pixels:
        return self.colours if self.colours.shape[2] == 3 else self.colours.repeat(3, axis=2)

    @property
    def rgb8(self) -> Pixels:
        return self.rgb if self.colours.dtype == np.uint8 else from_unit(to_unit(self.rgb))


def to_unit(pixels: Pixels) -> Pixels:
    if pixels.dtype.kind == "f":
        return pixels
    unit: Pixels = np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=np.float32)
    return unit


def from_unit(pixels: Pixels, dtype: Any = np.uint8) -> Pixels:
    """Clipped and rounded to nearest."""
    scaled = pixels.clip(0, 1)
    scaled *= np.iinfo(dtype).max
    rounded: Pixels = np.rint(scaled, out=scaled).astype(dtype)
    return rounded


def find_pictures(folder: Path) -> list[Path]:
    """All pictures below a folder, by their suffix in any case."""
    return [path for path in walk(folder) if path.suffix.lower() in FORMATS]
