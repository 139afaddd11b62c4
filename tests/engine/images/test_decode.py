import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from engine.images import decode as decoder
from engine.images.decode import UnreadableImage, decode, decode_image
from engine.images.examine import pixel_hash
from tests.support.intake import encoded, pattern, photo


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width, height, depth, colour_type, rows=b"", transparent=b""):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    chunks = [png_chunk(b"IHDR", header), png_chunk(b"tRNS", transparent) if transparent else b""]
    chunks += [png_chunk(b"IDAT", zlib.compress(rows)), png_chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


@pytest.mark.parametrize(
    "format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000"]
)
def test_each_format_gives_the_picture(format):
    image = pattern(0, (96, 64))
    assert difference(decode(encoded(image, format)), image) < 8


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once_at_every_size(format, orientation):
    image = pattern(1, (128, 64))
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    data = (
        encoded(image, format, exif=exif, quality=95)
        if format != "TIFF"
        else encoded(image, format, exif=exif)
    )
    upright = ImageOps.exif_transpose(image)

    assert difference(decode(data), upright) < 5
    assert difference(decode(data, 64), upright.reduce(2)) < 6


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM", "JPEG2000"])
def test_sixteen_bit_greys_are_scaled(format):
    image = Image.fromarray(np.array([[0, 32768, 65535]], np.uint16))
    assert decode(encoded(image, format))[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize(
    ("values", "greys"),
    [
        (np.float32([0, 0.2, 0.6, np.nan]), [0, 51, 153, 0]),
        (np.float32([0, 200, 1000]), [0, 51, 255]),
        (np.int32([-1000, -600, 1000]), [0, 51, 255]),
    ],
)
def test_floats_and_wide_integers_are_scaled(values, greys):
    assert decode(encoded(Image.fromarray(values[None]), "TIFF"))[0, :, 0].tolist() == greys


@pytest.mark.parametrize(
    "data",
    [
        encoded(Image.fromarray(np.uint8([[[9, 9, 9, 0], [0, 0, 0, 255]]]))),
        encoded(Image.fromarray(np.uint8([[[9, 0], [0, 255]]]))),
        encoded(Image.fromarray(np.uint8([[9, 0]])).convert("P"), "GIF", transparency=9),
        png(2, 1, 16, 0, b"\0\x12\x34\0\0", transparent=b"\x12\x34"),
        png(2, 1, 4, 0, b"\0\x50", transparent=b"\0\x05"),
        png(2, 1, 16, 2, b"\0" + b"\x12\x34" * 3 + bytes(6), transparent=b"\x12\x34" * 3),
    ],
    ids=["RGBA", "LA", "GIF", "16-bit grey key", "4-bit grey key", "16-bit colour key"],
)
def test_transparency_is_laid_on_white(data):
    assert decode(data).tolist() == [[[255] * 3, [0] * 3]]


def test_an_embedded_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = srgb.replace(b"rXYZ", b"****").replace(b"bXYZ", b"rXYZ")
    profile = red_and_blue_swapped.replace(b"****", b"bXYZ")
    red = Image.new("RGB", (4, 4), (200, 0, 0))

    assert difference(decode(encoded(red, icc_profile=profile))[0, 0], [0, 0, 200]) < 1
    for harmless in (srgb, b"damaged"):
        assert np.array_equal(decode(encoded(pattern(0), icc_profile=harmless)), pattern(0))


def test_cmyk_becomes_rgb():
    magenta = Image.new("CMYK", (8, 8), (0, 255, 0, 0))
    assert difference(decode(encoded(magenta, "JPEG"))[0, 0], [255, 0, 255]) < 2


@pytest.mark.parametrize("format", ["PNG", "TIFF", "GIF", "WEBP", "MPO"])
def test_the_first_frame_stands_for_many(format):
    data = encoded(
        pattern(0, (96, 64)), format, save_all=True, append_images=[pattern(1, (96, 64))]
    )
    assert difference(decode(data), pattern(0, (96, 64))) < 8


def test_a_large_jpeg_shrinks_as_a_full_decode_would_and_a_small_one_is_left():
    data = photo(0, (1603, 1201))
    expected = decode_image(data).resize((200, 150), Image.Resampling.LANCZOS)
    assert difference(decode(data, 200), expected) < 1
    assert difference(decode(data, 205), expected.resize((205, 154))) < 1
    assert decode(photo(0), 200).shape == (32, 48, 3)


@pytest.mark.parametrize(
    "format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "JPEG2000"]
)
def test_half_a_file_is_refused(format):
    data = encoded(pattern(0, (256, 256)), format)
    with pytest.raises(UnreadableImage, match="damaged"):
        decode(data[: len(data) // 2], 64)


def test_damaged_exif_does_not_spoil_the_pixels():
    data = encoded(pattern(0), "PNG", exif=b"Exif\0\0not a TIFF header")
    assert np.array_equal(decode(data), pattern(0))


def test_too_many_pixels_are_refused_from_the_header():
    with pytest.raises(UnreadableImage, match=r"250 megapixels.*CBIR_MAX_MEGAPIXELS"):
        decode(png(60_000, 60_000, 8, 2))


def test_a_scan_of_a_hundred_megapixels_is_read():
    assert decode(encoded(Image.new("L", (10_000, 10_000), 90), "JPEG"), 64)[0, 0, 0] == 90


def test_heic_without_its_package_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(decoder, "_load_heif_plugin", decoder._load_heif_plugin.__wrapped__)
    with pytest.raises(UnreadableImage, match=r"pip install .*\[heic\]"):
        decode(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64))


def test_the_pixel_hash_sees_pixels_and_shape_but_not_format():
    def hashed(image, format="PNG"):
        return pixel_hash(decode_image(encoded(image, format)))

    tall = pattern(0, (8, 1100))
    marked = tall.copy()
    marked.putpixel((7, 1099), (1, 2, 3))
    assert hashed(tall) == hashed(tall, "BMP") != hashed(marked)
    assert hashed(Image.new("L", (4, 2))) != hashed(Image.new("L", (2, 4)))
