"""Photos as people have them, through the one reader and writer."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from support import noise, photo

from lowaux_basicsr import UserError
from lowaux_basicsr.pictures import Picture, decode, read_picture, write_picture

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SMOOTH = cv2.resize(photo(), (96, 64), interpolation=cv2.INTER_AREA)


def exif_with(orientation):
    exif = Image.Exif()
    exif.update({Tag.Orientation: orientation, Tag.Make: "Maker"})
    exif[IFD.Exif] = {Tag.DateTimeOriginal: "2020:01:02 03:04:05", IFD.Interop: {1: "R98"}}
    exif[IFD.GPSInfo] = {1: "N"}
    return exif


def upright(pixels, orientation):
    image = Image.fromarray(pixels)
    image.getexif()[Tag.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def distance(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
def test_orientation_is_applied_once_and_metadata_is_kept(suffix, orientation):
    settings = {"exif": exif_with(orientation).tobytes()} | ({} if suffix == "tif" else {"quality": 95})
    Image.fromarray(SMOOTH).save(f"in.{suffix}", icc_profile=PROFILE, **settings)
    picture, expected = read_picture(Path(f"in.{suffix}")), upright(SMOOTH, orientation)
    assert distance(picture.colours, expected) < 5
    assert picture.full_size == expected.shape[:2]
    write_picture(Path(f"out.{suffix}"), picture)
    with Image.open(f"out.{suffix}") as written:
        exif = written.getexif()
        assert exif.get(Tag.Orientation, 1) == 1
        assert (exif[Tag.Make], exif.get_ifd(IFD.GPSInfo)[1]) == ("Maker", "N")
        assert exif.get_ifd(IFD.Exif)[Tag.DateTimeOriginal] == "2020:01:02 03:04:05"
        assert written.info["icc_profile"] == PROFILE
        assert distance(np.asarray(written), expected) < 5


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("channels", [1, 3])
def test_deep_files_are_turned_once_too(orientation, channels):
    deep = noise(0, channels=channels, dtype=np.uint16).squeeze()
    halves = [upright(half.astype(np.uint8), orientation).astype(np.uint16) for half in np.divmod(deep, 256)]
    tifffile.imwrite("a.tif", deep, extratags=[(Tag.Orientation, "H", 1, orientation)], byteorder=">")
    write_picture(Path("a.png"), Picture(np.atleast_3d(deep), exif=exif_with(orientation)))
    for name in ("a.tif", "a.png"):
        assert np.array_equal(read_picture(Path(name)).colours.squeeze(), halves[0] * 256 + halves[1]), name


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("channels", "alpha"), [(1, False), (3, False), (3, True)])
def test_lossless_formats_keep_every_bit(suffix, dtype, channels, alpha):
    colours, opacity = noise(0, channels=channels, dtype=dtype), noise(1, channels=1, dtype=dtype) if alpha else None
    profile = PROFILE if channels == 3 else None
    write_picture(path := Path(f"a.{suffix}"), Picture(colours, opacity, profile, exif_with(1)))
    again = read_picture(path)
    assert again.colours.dtype == dtype
    assert np.array_equal(again.colours, colours) and np.array_equal(again.alpha, opacity)
    assert (again.icc_profile, again.exif[Tag.Make]) == (profile, "Maker")
    if suffix == "tif":
        assert np.array_equal(np.atleast_3d(tifffile.imread(path))[..., :channels], colours)


def test_nested_exif_survives_a_change_to_tiff():
    Image.fromarray(SMOOTH).save("a.jpg", exif=exif_with(1))
    write_picture(Path("a.tif"), read_picture(Path("a.jpg")))
    assert Image.open("a.tif").getexif().get_ifd(IFD.Interop) == {1: "R98"}


def test_grey_with_alpha_and_deep_heic():
    Image.fromarray(noise(0, channels=2)).save("a.png")
    picture = read_picture(Path("a.png"))
    assert np.array_equal(np.dstack([picture.colours, picture.alpha]), noise(0, channels=2))
    write_picture(Path("a.heic"), Picture(SMOOTH.astype(np.uint16) * 257))
    deep = read_picture(Path("a.heic"))
    assert deep.colours.dtype == np.uint16 and distance(deep.rgb8, SMOOTH) < 5


def test_palette_and_cmyk_become_rgb():
    palette = Image.fromarray(SMOOTH).quantize(16)
    palette.save("a.png", transparency=0)
    picture = read_picture(Path("a.png"))
    assert np.array_equal(np.dstack([picture.colours, picture.alpha]), Image.open("a.png").convert("RGBA"))
    Image.fromarray(SMOOTH).convert("CMYK").save("a.jpg", quality=98)
    assert distance(read_picture(Path("a.jpg")).colours, SMOOTH) < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.bmp"])
def test_transparency_is_never_dropped(name):
    with pytest.raises(UserError, match="would lose the transparency"):
        write_picture(Path(name), Picture(noise(0), noise(1, channels=1)))
    assert not list(Path().iterdir())


def test_a_lossless_webp_stays_lossless():
    Image.fromarray(noise(0)).save("a.webp", lossless=True)
    write_picture(Path("b.webp"), read_picture(Path("a.webp")))
    assert np.array_equal(Image.open("b.webp"), noise(0))


@pytest.mark.parametrize("side", [17_000, 60_000])
def test_a_decompression_bomb_is_refused_from_its_header(side):
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + file.getvalue()[24:29]
    bomb = file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]
    with pytest.raises(UserError, match="bomb has more than 256 megapixels"):
        decode(bomb, "bomb")
