"""From a picture to a file, with its depth, alpha, profile and EXIF as far as the format has room for them."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_heif
from PIL import Image
from PIL.ExifTags import Base as Tag

from ..errors import UserError
from ..files import atomic
from .picture import FORMATS, Picture, Pixels, from_unit, to_unit

QUALITY = 95
_EXIF_HEADER = b"Exif\0\0"


def _deep_png(path: Path, picture: Picture, samples: Pixels) -> None:
    order = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[samples.shape[2]]  # OpenCV has no grey with alpha
    blocks = {
        cv2.IMAGE_METADATA_ICCP: picture.icc_profile if samples.shape[2] != 2 else None,
        cv2.IMAGE_METADATA_EXIF: picture.exif.tobytes().removeprefix(_EXIF_HEADER) if picture.exif else None,
    }
    present = {kind: np.frombuffer(block, np.uint8) for kind, block in blocks.items() if block}
    written, data = cv2.imencodeWithMetadata(".png", samples[..., order], list(present), list(present.values()))
    if not written:
        raise ValueError("OpenCV could not encode it")
    path.write_bytes(data.tobytes())


def _tiff(path: Path, picture: Picture, samples: Pixels) -> None:
    """One uncompressed strip behind Pillow's directory: Pillow saves neither 16-bit RGB nor, compressed, EXIF."""
    height, width, channels = samples.shape
    directory = Image.Exif()  # an EXIF block is a TIFF file without pixels
    directory.load(picture.exif.tobytes())
    layout: dict[int, Any] = {
        Tag.ImageWidth: width,
        Tag.ImageLength: height,
        Tag.BitsPerSample: (8 * samples.itemsize,) * channels,
        Tag.Compression: 1,
        Tag.PhotometricInterpretation: 2 if channels > 2 else 1,
        Tag.StripOffsets: 0,  # counted from the directory's end
        Tag.SamplesPerPixel: channels,
        Tag.RowsPerStrip: height,
        Tag.StripByteCounts: samples.nbytes,
        Tag.ExtraSamples: None if picture.alpha is None else 2,
        Tag.InterColorProfile: picture.icc_profile,
    }
    directory.update({tag: value for tag, value in layout.items() if value is not None})
    with path.open("wb") as file:
        file.write(directory.tobytes().removeprefix(_EXIF_HEADER))
        file.write(
            np.ascontiguousarray(samples, samples.dtype.newbyteorder("<" if directory.endian == "<" else ">")).data
        )


def _heif(path: Path, picture: Picture, samples: Pixels) -> None:
    mode = ("L", "LA", "RGB", "RGBA")[samples.shape[2] - 1] + (";16" if samples.itemsize == 2 else "")
    file = pillow_heif.from_bytes(mode, samples.shape[1::-1], samples.tobytes())
    file.save(path, quality=QUALITY, **_metadata(picture))


def _metadata(picture: Picture) -> dict[str, Any]:
    metadata = {"icc_profile": picture.icc_profile, "exif": picture.exif.tobytes() if picture.exif else None}
    return {key: value for key, value in metadata.items() if value}


def _with_pillow(path: Path, picture: Picture, samples: Pixels, kind: str) -> None:
    settings: dict[str, dict[str, Any]] = {
        "JPEG": {"quality": QUALITY, "subsampling": 0},
        "WEBP": {
            "quality": QUALITY if picture.lossy else 20,
            "lossless": not picture.lossy,
            "exact": True,
            "method": 2,
        },
        "PNG": {"compress_level": 1},
    }
    if samples.itemsize == 2:
        samples = from_unit(to_unit(samples))
    image = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    image.save(path, kind, **settings.get(kind, {}), **_metadata(picture))


def write_picture(path: Path, picture: Picture) -> None:
    """Atomically, in the format that the suffix names."""
    kind = FORMATS[path.suffix.lower()]
    if picture.alpha is not None and kind in ("JPEG", "BMP"):
        raise UserError(f"Cannot write {path}: {kind} would lose the transparency. Choose PNG, WebP or TIFF.")
    samples = picture.colours if picture.alpha is None else np.concatenate([picture.colours, picture.alpha], axis=2)
    with atomic(path) as partial:
        try:
            if kind == "TIFF":
                _tiff(partial, picture, samples)
            elif kind == "HEIF":
                _heif(partial, picture, samples)
            elif kind == "PNG" and samples.itemsize == 2:
                _deep_png(partial, picture, samples)
            else:
                _with_pillow(partial, picture, samples, kind)
        except OSError:
            raise
        except Exception as error:  # odd metadata fails in as many ways as there are encoders
            raise UserError(f"Cannot write {path} as {kind} ({error}). Choose another format.") from error
