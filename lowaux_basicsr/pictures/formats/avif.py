"""AVIF. Its container is HEIF's, but pillow-heif comes without its codec, so the pixels go through Pillow."""

import io
from typing import Any

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.ExifTags import Base as Tag

from ..errors import Refusal
from ..metadata import Metadata
from ..picture import Picture
from ..pixels import Pixels
from .base import samples_of, save_with_pillow, valid_orientation
from .heif import HeifFile

QUALITIES = range(40, 91, 5)
_SPEED = 9


class AvifFile(HeifFile):
    """The primary picture of an AVIF, in 8 bits."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.image = AvifImageFile(io.BytesIO(data))
        if sorted(self.image.size) != sorted(self.container.size):
            raise Refusal("is an AVIF that is shown cropped, which our decoder ignores. Save it as a PNG first.")
        self.width, self.height = self.image.size

    def samples(self, preview: int | None) -> Pixels:
        try:
            return samples_of(self.image)
        except RuntimeError as error:
            # Pillow 13 gives the codec half of its limit, and reports a larger picture as if it were damaged.
            limit = Image.MAX_IMAGE_PIXELS
            if limit and self.width * self.height > limit // 2:
                raise Image.DecompressionBombError from error
            raise

    def orientation_of_samples(self) -> int:
        """Pillow reports the container's own turn as the EXIF tag, and leaves it to be applied."""
        if "exif" not in self.image.info:
            return 1
        return valid_orientation(self.image.getexif().get(Tag.Orientation, 1))

    def orientation(self) -> int:
        return self.orientation_of_samples()

    def metadata(self) -> Metadata:
        metadata = super().metadata()
        if self.info["bit_depth"] > 8:
            metadata.left_out.append("depth beyond 8 bits")
        return metadata


def _encode_samples(samples: Pixels, quality: int, **settings: Any) -> bytes:
    return save_with_pillow(samples, "AVIF", quality=quality, speed=_SPEED, **settings)


def encode(picture: Picture, quality: int | None) -> bytes:
    """Encode a picture in 8 bits. Pillow writes no other colour codes than sRGB's, so a profile takes their place."""
    samples = picture.samples
    if quality is None:
        quality = picture.compression.matching_quality(samples, _encode_samples, QUALITIES)
    profile = picture.colour_space.as_profile(picture.colours.shape[2])
    return _encode_samples(samples, quality, icc_profile=profile, exif=picture.metadata.exif, xmp=picture.metadata.xmp)
