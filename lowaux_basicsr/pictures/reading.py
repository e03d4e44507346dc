"""From a file's bytes to an upright picture. Pillow does the work, but for the samples of more than 8 bits."""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from ..errors import UserError
from .picture import FORMATS, Picture, Pixels

MAX_PIXELS = 256_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit would refuse a 200 MP phone photo

#: EXIF orientation to (mirror first, then quarter turns anticlockwise).
_UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}
#: The tags of a TIFF's first directory that describe the photo, and not how the file stores it.
_DESCRIPTIVE_TAGS = {
    Tag[name]
    for name in (
        *("ImageDescription", "Make", "Model", "Software", "DateTime", "Artist", "Copyright", "HostComputer"),
        *("XResolution", "YResolution", "ResolutionUnit", "ExifOffset", "GPSInfo"),
    )
}


def _deep_samples(image: Any, data: bytes) -> Pixels | None:
    """Colours, then any alpha, where the file has more than 8 bits a sample."""
    if image.format == "HEIF" and image.info.get("bit_depth", 8) > 8:
        return np.atleast_3d(np.array(pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)))
    if image.mode in ("I", "F"):
        raise ValueError("signed, 32-bit and floating-point samples are not supported; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):
        return np.atleast_3d(np.asarray(image).astype(np.uint16))
    deep_png = image.format == "PNG" and data[24] == 16
    deep_tiff = image.format == "TIFF" and image.mode.startswith("RGB") and image.tag_v2[Tag.BitsPerSample][0] == 16
    if not (deep_png or deep_tiff):
        return None
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise ValueError("its 16-bit samples cannot be decoded")
    grey_and_alpha = deep_png and data[25] == 4
    return samples[..., [0, 3] if grey_and_alpha else [2, 1, 0, 3][: samples.shape[2]]]


def _plain_samples(image: Image.Image, profile: bytes | None) -> tuple[Pixels, bytes | None]:
    """Grey or RGB, then any alpha, in 8 bits; and the profile that goes with them."""
    if image.mode == "CMYK" and profile:
        srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        return np.asarray(converted), srgb.tobytes()
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + ("A" if image.has_transparency_data else "")
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode))), profile


def _decode(data: bytes, preview: int | None) -> Picture:
    image = Image.open(io.BytesIO(data), formats=sorted(set(FORMATS.values())))
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if preview:
        image.draft(None, (preview, preview))
    image.load()  # this turns TIFF and HEIF upright and clears their orientation; OpenCV turns TIFF too
    profile = image.info.get("icc_profile") or None
    if (samples := _deep_samples(image, data)) is None:
        samples, profile = _plain_samples(image, profile)
    exif = image.getexif()
    mirror, turns = _UPRIGHT.get(exif.pop(Tag.Orientation, 1), (False, 0))
    samples = np.ascontiguousarray(np.rot90(samples[:, ::-1] if mirror else samples, turns))
    if image.format == "TIFF":
        for tag in set(exif) - _DESCRIPTIVE_TAGS:
            del exif[tag]
    colours = 3 if samples.shape[2] > 2 else 1
    return Picture(
        samples[..., :colours],
        samples[..., colours:] if samples.shape[2] > colours else None,
        profile,
        exif,
        lossy=image.format in ("JPEG", "MPO", "HEIF") or (image.format == "WEBP" and b"VP8 " in data),
        full_size=(width, height) if turns % 2 else (height, width),
    )


def decode(data: bytes, origin: object, preview: int | None = None) -> Picture:
    """`origin` names the picture in errors. With `preview`, a JPEG may come smaller, down to that side."""
    try:
        return _decode(data, preview)
    except Image.DecompressionBombError:
        raise UserError(f"{origin} has more than {MAX_PIXELS // 10**6} megapixels. Shrink it first.") from None
    except UnidentifiedImageError:
        raise UserError(
            f"{origin} is no JPEG, PNG, WebP, TIFF, HEIC or BMP picture of a kind that we read. Replace or remove it."
        ) from None
    except Exception as error:  # damaged files fail in as many ways as there are decoders
        raise UserError(f"{origin} cannot be decoded ({error}). Replace or remove it.") from error


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Restore the file, or check the path.") from error


def read_picture(path: Path) -> Picture:
    return decode(read_bytes(path), path)
