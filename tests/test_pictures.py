"""Pixels and colours, as people's files have them, through the one reader and writer."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from photo_files import PROFILE, SMOOTH, chunk, distance, encoded, exif_with, save_png
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from support import finish, noise, start_python

from lowaux_basicsr import UserError
from lowaux_basicsr.pictures import Picture, decode, read_picture, write_picture
from lowaux_basicsr.pictures.colour import ColourSpace
from lowaux_basicsr.pictures.metadata import Metadata
from lowaux_basicsr.pictures.writing import encode

DEEP = noise(0, dtype=np.uint16)
DEEP_ALPHA = noise(1, channels=1, dtype=np.uint16)


def upright(pixels, orientation):
    image = Image.fromarray(pixels)
    image.getexif()[Tag.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def through_tiff(samples, **settings):
    tifffile.imwrite("a.tif", samples, **settings)
    return read_picture(Path("a.tif"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif"])
def test_orientation_is_applied_once_and_metadata_is_kept(suffix, orientation):
    settings = {"exif": exif_with(orientation).tobytes()}
    if suffix != "tif":
        settings |= {"quality": 95, "speed": 10}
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
        assert distance(written, expected) < 5


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("channels", [1, 3])
def test_deep_files_are_turned_once_too(orientation, channels):
    deep = noise(0, channels=channels, dtype=np.uint16).squeeze()
    halves = [upright(half.astype(np.uint8), orientation).astype(np.uint16) for half in np.divmod(deep, 256)]
    tifffile.imwrite("a.tif", deep, extratags=[(Tag.Orientation, "H", 1, orientation)], byteorder=">")
    write_picture(Path("a.png"), Picture(np.atleast_3d(deep), metadata=Metadata(exif_with(orientation).tobytes()[6:])))
    for name in ("a.tif", "a.png"):
        assert np.array_equal(read_picture(Path(name)).colours.squeeze(), halves[0] * 256 + halves[1]), name


def test_nested_exif_survives_a_change_to_tiff_and_back():
    exif = exif_with(1)
    exif[IFD.Exif] = {IFD.Interop: {1: "R98"}}
    exif[Tag.Artist] = "Zoë".encode()
    Image.fromarray(SMOOTH).save("a.jpg", exif=exif)
    for source, target in [("a.jpg", "b.tif"), ("b.tif", "c.jpg")]:
        write_picture(Path(target), read_picture(Path(source)))
        written = Image.open(target).getexif()
        assert written.get_ifd(IFD.Interop) == {1: "R98"}
        assert written[Tag.Artist].encode("latin-1").decode() == "Zoë"


def test_a_preview_of_a_jpeg_is_small_and_knows_the_full_size():
    picture = decode(encoded("JPEG", exif=exif_with(6)), "a", preview=16)
    assert (picture.colours.shape, picture.full_size) == ((24, 16, 3), (96, 64))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("alpha", [False, True])
def test_lossless_formats_keep_every_bit(suffix, dtype, channels, alpha):
    colours = noise(0, channels=channels, dtype=dtype)
    opacity = noise(1, channels=1, dtype=dtype) if alpha else None
    space = ColourSpace(icc_profile=PROFILE if channels == 3 else None)
    path = Path(f"a.{suffix}")
    write_picture(path, Picture(colours, opacity, space, Metadata(exif_with(1).tobytes()[6:])))
    again = read_picture(path)
    assert again.colours.dtype == dtype
    assert np.array_equal(again.colours, colours) and np.array_equal(again.alpha, opacity)
    assert again.colour_space == space and b"Maker" in again.metadata.exif
    if suffix == "tif":
        assert np.array_equal(np.atleast_3d(tifffile.imread(path))[..., :channels], colours)


@pytest.mark.parametrize(
    "settings",
    [{"bigtiff": True, "byteorder": ">"}, {"tile": (16, 16), "compression": "lzw"}, {"compression": "zstd"}],
    ids=str,
)
@pytest.mark.parametrize("planar", [False, True])
def test_tiff_storage_does_not_change_the_pixels(settings, planar):
    stored = np.moveaxis(DEEP, 2, 0) if planar else DEEP
    picture = through_tiff(stored, photometric="rgb", planarconfig="separate" if planar else "contig", **settings)
    assert np.array_equal(picture.colours, DEEP)


def test_tiff_channels_beyond_the_colours():
    infrared = through_tiff(np.dstack([DEEP, DEEP_ALPHA]), photometric="rgb", extrasamples=["unspecified"])
    assert infrared.alpha is None and infrared.metadata.left_out == ["extra channels"]
    grey = through_tiff(DEEP[..., :2], photometric="minisblack", extrasamples=["unassalpha"])
    assert np.array_equal(grey.samples, DEEP[..., :2]) and grey.alpha is not None
    fifth = np.full_like(DEEP_ALPHA, 65535 // 5)
    premultiplied = through_tiff(np.dstack([DEEP // 5, fifth]), photometric="rgb", extrasamples=["assocalpha"])
    assert np.array_equal(premultiplied.colours, DEEP // 5 * 5)


def test_tiff_colour_models():
    grey = SMOOTH[..., 0]
    assert np.array_equal(through_tiff(~grey, photometric="miniswhite").colours[..., 0], grey)
    assert np.array_equal(through_tiff(grey > 99, photometric="minisblack").colours[..., 0], (grey > 99) * 255)
    assert np.array_equal(through_tiff(SMOOTH, compression="jpeg").colours, Image.open("a.tif"))
    for mode in ("P", "CMYK", "YCbCr", "LAB"):
        image = Image.fromarray(SMOOTH).convert(mode)
        image.save("a.tif")
        assert distance(read_picture(Path("a.tif")).colours, image.convert("RGB")) < 1, mode


def test_twelve_bits_reach_white():
    tifffile.imwrite("a.tif", np.array([[0x00, 0x0F, 0xFF]], np.uint8))
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages.first.tags["ImageWidth"].overwrite(2)
        file.pages.first.tags["BitsPerSample"].overwrite(12)
    assert read_picture(Path("a.tif")).colours.ravel().tolist() == [0, 65535]


@pytest.mark.parametrize(
    ("dtype", "words"), [("float32", "32-bit floating-point"), ("int16", "16-bit signed"), ("uint32", "32-bit samples")]
)
def test_other_tiff_layouts_are_refused_by_name(dtype, words):
    with pytest.raises(UserError, match=words):
        through_tiff(SMOOTH.astype(dtype), photometric="rgb")


@pytest.mark.parametrize("nested", [False, True])
def test_a_preview_is_never_taken_for_the_picture(nested):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(SMOOTH[::8, ::8], subfiletype=1, subifds=int(nested))
        file.write(SMOOTH)
    assert np.array_equal(read_picture(Path("a.tif")).colours, SMOOTH)
    with pytest.raises(UserError, match="only a preview"):
        through_tiff(SMOOTH, subfiletype=1)


def test_raw_files_are_refused_whatever_their_name():
    with pytest.raises(UserError, match=r"RAW file\. Develop it first"):
        through_tiff(SMOOTH, extratags=[(Tag.DNGVersion, "B", 4, (1, 4, 0, 0))])
    with pytest.raises(UserError, match="RAW file"):
        decode(b"II*\0\x10\0\0\0CR\2\0", "a.tif")


def test_grey_with_alpha_and_deep_heic():
    Image.fromarray(noise(0, channels=2)).save("a.png")
    assert np.array_equal(read_picture(Path("a.png")).samples, noise(0, channels=2))
    write_picture(Path("a.heic"), Picture(SMOOTH.astype(np.uint16) * 257))
    deep = read_picture(Path("a.heic"))
    assert deep.colours.dtype == np.uint16 and distance(deep.rgb8, SMOOTH) < 5


def test_palette_and_cmyk_become_rgb():
    palette = Image.fromarray(SMOOTH).quantize(16)
    palette.save("a.png", transparency=0)
    assert np.array_equal(read_picture(Path("a.png")).samples, Image.open("a.png").convert("RGBA"))
    Image.fromarray(SMOOTH).convert("CMYK").save("a.jpg", quality=98)
    assert distance(read_picture(Path("a.jpg")).colours, SMOOTH) < 2


def test_a_transparent_value_becomes_alpha_at_sixteen_bits():
    picture = read_picture(save_png("a.png", {b"tRNS": struct.pack(">H", 700)}, np.array([[700, 701]], np.uint16)))
    assert picture.samples.tolist() == [[[700, 0], [701, 65535]]]


@pytest.mark.parametrize("name", ["a.jpg", "a.bmp"])
def test_transparency_is_never_dropped(name):
    with pytest.raises(UserError, match="would lose the transparency"):
        write_picture(Path(name), Picture(noise(0), noise(1, channels=1)))
    assert not list(Path().iterdir())
    write_picture(Path(name), Picture(SMOOTH, np.full((64, 96, 1), 255, np.uint8)))
    assert distance(Image.open(name), SMOOTH) < 5


def test_a_lossless_webp_stays_lossless():
    Image.fromarray(noise(0)).save("a.webp", lossless=True, xmp=b"VP8 ")
    write_picture(Path("b.webp"), read_picture(Path("a.webp")))
    assert np.array_equal(Image.open("b.webp"), noise(0))


P3_CHROMATICITIES = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


@pytest.mark.parametrize(
    ("chunks", "on_screen"),
    [
        ({b"cICP": bytes([12, 13, 0, 1])}, (215, 93, 31)),
        ({b"cHRM": P3_CHROMATICITIES}, (215, 93, 31)),
        ({b"gAMA": struct.pack(">I", 100_000)}, (229, 168, 122)),
        ({b"sRGB": b"\0"}, (200, 100, 50)),
    ],
)
def test_colours_without_a_profile_look_the_same_in_every_format(chunks, on_screen):
    picture = read_picture(save_png("a.png", chunks, np.full((16, 16, 3), (200, 100, 50), np.uint8)))
    write_picture(Path("b.png"), picture)
    assert all(chunk(*each) in Path("b.png").read_bytes() for each in chunks.items())
    for name in ("a.jpg", "a.tif", "a.webp", "a.avif", "a.bmp"):
        Path(name).write_bytes(encode(picture, Path(name), quality=100))
        image = Image.open(name)
        if image.info.get("icc_profile"):
            Path("own.icc").write_bytes(image.info["icc_profile"])
            image = ImageCms.profileToProfile(image, "own.icc", ImageCms.createProfile("sRGB"))
        assert np.abs(np.subtract(image.getpixel((8, 8)), on_screen)).max() <= 2, name


def test_nclx_stays_nclx():
    Image.fromarray(SMOOTH).save("a.heic", color_primaries=12, transfer_characteristics=13, matrix_coefficients=6)
    write_picture(Path("b.heic"), read_picture(Path("a.heic")))
    assert Image.open("b.heic").info["nclx_profile"]["color_primaries"] == 12


@pytest.mark.parametrize("progressive", [False, True])
def test_a_missing_end_marker_is_no_damage_but_missing_pixels_are(progressive):
    whole = encoded("JPEG", progressive=progressive)
    assert np.array_equal(decode(whole[:-2], "a").colours, decode(whole, "a").colours)
    with pytest.raises(UserError, match="truncated"):
        decode(whole[:-200], "a")


@pytest.mark.parametrize("side", [17_000, 60_000])
def test_a_decompression_bomb_is_refused_from_its_header(side):
    dot = encoded("PNG", np.zeros((1, 1), np.uint8))
    bomb = dot[:8] + chunk(b"IHDR", struct.pack(">II", side, side) + dot[24:29]) + dot[33:]
    with pytest.raises(UserError, match="bomb has more than 256 megapixels"):
        decode(bomb, "bomb")


def test_a_bomb_in_a_text_is_refused_too():
    text = b"XML:com.adobe.xmp\0\0" + zlib.compress(bytes(65 << 20), 1)
    with pytest.raises(UserError, match="more than 64 MB"):
        read_picture(save_png("a.png", {b"zTXt": text}))


def blank(kind):
    return encoded(kind, np.zeros((600, 1000), np.uint8), speed=10, enc_params={"preset": "ultrafast"})


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "HEIF"])
def test_pillows_own_limit_on_pixels_does_not_apply(kind, monkeypatch):
    data = blank(kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 270_000)
    assert decode(data, "a").full_size == (600, 1000)


@pytest.mark.parametrize("kind", ["WEBP", "JPEG", "AVIF"])
def test_where_pillows_limit_applies_it_is_named(kind, monkeypatch):
    if kind != "WEBP":
        pytest.importorskip("PIL", minversion="13")
    data = blank(kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 270_000)
    with pytest.raises(UserError, match="MAX_IMAGE_PIXELS"):
        decode(data, "a")


@pytest.mark.parametrize("kind", ["WEBP", "JPEG", "AVIF"])
def test_commands_read_up_to_our_own_limit_whatever_pillows_is(kind, lowaux, monkeypatch):
    Path("pictures").mkdir()
    Path(f"pictures/a.{kind.lower()}").write_bytes(blank(kind))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 270_000)
    monkeypatch.setattr("lowaux_basicsr.pictures.reading.MAX_PIXELS", 600_000)
    assert "PSNR" in lowaux("score", "--pred", "pictures", "--gt", "pictures")


def test_importing_leaves_pillow_as_it_was():
    script = """
from PIL import Image
limit = Image.MAX_IMAGE_PIXELS
import lowaux_basicsr.pictures
assert Image.MAX_IMAGE_PIXELS == limit and "HEIF" not in Image.OPEN
"""
    finish(start_python("-c", script))
