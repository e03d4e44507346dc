"""From a file's bytes to an upright picture, or to an error that names the file and the cause."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from ..errors import UserError
from .errors import Refusal, is_out_of_memory
from .formats.avif import AvifFile
from .formats.base import PictureFile
from .formats.bmp import BmpFile
from .formats.heif import HeifFile, brands
from .formats.jpeg import JpegFile
from .formats.png import PngFile
from .formats.tiff import open_tiff
from .formats.webp import WebpFile
from .picture import Picture
from .pixels import split_alpha, swaps_sides, upright
from .suffixes import RAW_ADVICE

MAX_PIXELS = 256_000_000

#: These are the first bytes of the RAW files that are not plain TIFFs.
_RAW = re.compile(rb"II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|FOVb|\0MRM|II.{4}HEAPCCDR|.{4}ftypcrx ", re.DOTALL)
_HEIF_BRANDS = re.compile(rb"hei[cxms]|hev[cxms]|m[is]f1")
_AVIF_BRANDS = re.compile(rb"avi[fs]")


def _open_container(data: bytes) -> PictureFile:
    if _AVIF_BRANDS.search(brands(data)):
        return AvifFile(data)
    if _HEIF_BRANDS.search(brands(data)):
        return HeifFile(data)
    raise Refusal("is a film or another kind of file that we do not read. Replace or remove it.")


_OPENERS: dict[bytes, Callable[[bytes], PictureFile]] = {
    rb"\xff\xd8\xff": JpegFile,
    rb"\x89PNG\r\n\x1a\n": PngFile,
    rb"RIFF.{4}WEBP": WebpFile,
    rb"II[*+]\0|MM\0[*+]": open_tiff,
    rb".{4}ftyp": _open_container,
    rb"BM": BmpFile,
}


@contextmanager
def _naming(origin: object) -> Iterator[None]:
    """Turn a reader's faults into errors that name the file. A want of memory is no fault of the file."""
    try:
        yield
    except Refusal as error:
        raise UserError(f"{origin} {error}") from error
    except Image.DecompressionBombError as error:  # Pillow applies its own limit to some formats
        raise UserError(f"{origin} has more pixels than PIL.Image.MAX_IMAGE_PIXELS allows. Shrink it first.") from error
    except Exception as error:  # damaged files fail in as many ways as there are decoders
        if is_out_of_memory(error):
            raise MemoryError(f"There is not enough memory to read {origin}.") from error
        raise UserError(f"{origin} cannot be decoded ({str(error).strip()}). Replace or remove it.") from error


def _recognise(data: bytes) -> PictureFile:
    if _RAW.match(data):
        raise Refusal(f"is a camera's RAW file. {RAW_ADVICE}")
    for start, opener in _OPENERS.items():
        if re.match(start, data, re.DOTALL):
            return opener(data)
    raise Refusal("is no JPEG, PNG, WebP, TIFF, HEIC, AVIF or BMP picture. Replace or remove it.")


def open_file(data: bytes, origin: object) -> PictureFile:
    """Read a file's headers, whatever its name says. `origin` names the picture in errors."""
    with _naming(origin):
        file = _recognise(data)
        for page in [file, *file.further_pages()]:
            if page.width * page.height > MAX_PIXELS:
                raise Refusal(f"has more than {MAX_PIXELS // 10**6} megapixels. Shrink it first.")
        return file


def _pixels(file: PictureFile, preview: int | None) -> Picture:
    orientation = file.orientation_of_samples()
    colours, alpha = split_alpha(upright(file.samples(preview), orientation))
    height, width = colours.shape[:2]
    if preview and isinstance(file, JpegFile):
        height, width = file.height, file.width
        if swaps_sides(orientation):
            height, width = width, height
    return Picture(colours, alpha, full_size=(height, width))


def decode(data: bytes, origin: object, preview: int | None = None) -> Picture:
    """Decode the pixels alone. With `preview`, a JPEG may come smaller, down to that side."""
    file = open_file(data, origin)
    with _naming(origin):
        return _pixels(file, preview)


def load_picture(file: PictureFile, origin: object) -> Picture:
    """Decode an opened file with its colour space, its compression and the metadata that holds for a result."""
    with _naming(origin):
        colour_space = file.colour_space()
        picture = _pixels(file, None)
        height, width = picture.colours.shape[:2]
        picture.colour_space = colour_space
        picture.compression = file.compression()
        picture.metadata = file.metadata().for_upright(file.orientation(), width, height)
        return picture


def read_xmp(data: bytes, origin: object) -> bytes | None:
    """Return a file's XMP packet without decoding its pixels."""
    file = open_file(data, origin)
    with _naming(origin):
        return file.metadata().xmp


def read_bytes(path: Path) -> bytes:
    """Return a file's content."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Restore the file, or check the path.") from error


def read_picture(path: Path) -> Picture:
    """Read a file's first picture with all that belongs to it."""
    return load_picture(open_file(read_bytes(path), path), path)
