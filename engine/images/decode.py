"""The one decoder: a file's bytes to upright 8-bit sRGB, for thumbnails, features and queries."""

import io
import math
import threading
from contextlib import nullcontext
from functools import cache

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from engine.arrays import Pixels
from engine.errors import InputError
from engine.images import limits
from engine.images.colour import scale_transparent_colour, to_eight_bits, to_srgb

DECODER_VERSION = 1  # raise it when any file's pixels change, to retire cached descriptors

# Pillow opens many more, some by running other programs.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
HUGE_PIXELS = 30_000_000
# A quarter of a phone's 4,032 pixels just misses 1,024. Enlarging that little is a third quicker
# than shrinking the half, and is within one grey level of a full decode on average.
DRAFT_TOLERANCE = 0.97

Image.MAX_IMAGE_PIXELS = None  # limits.PIXELS takes its place
_one_huge_image = threading.Lock()  # so that memory does not grow with the number of threads


class UnreadableImage(InputError):
    """A file that gives no pixels. The message says why, and leaves out the file's name."""


class NotAnImage(UnreadableImage):
    """A file whose content is of no format that is read."""


def decode(data: bytes, longest_side: int | None = None) -> Pixels:
    """The first frame, shrunk if it is larger than `longest_side`. The array is read-only."""
    return np.asarray(decode_image(data, longest_side))


def decode_image(data: bytes, longest_side: int | None = None) -> Image.Image:
    """What `decode` gives, as a Pillow image without metadata."""
    try:
        limits.FILE_SIZE.check(len(data), "The file")
        image = _open(data)
        pixels = image.width * image.height
        limits.PIXELS.check(pixels, f"At {image.width:,} × {image.height:,}, the image")
        with _one_huge_image if pixels > HUGE_PIXELS else nullcontext():
            return _render(image, longest_side)
    except limits.OverLimit as error:
        raise UnreadableImage(str(error)) from error
    except InputError:
        raise
    except MemoryError as error:
        raise UnreadableImage("There is not enough memory to decode the image.") from error
    except Exception as error:  # Pillow's plug-ins raise nearly every type on damaged input.
        raise UnreadableImage(f"The file is damaged or incomplete: {error}.") from error


def has_image_signature(start: bytes) -> bool:
    """Whether a file that begins with these bytes is worth reading to its end."""
    Image.init()
    checks = (Image.OPEN[format][1] for format in FORMATS)
    return _is_heif(start) or any(accepts and accepts(start) for accepts in checks)


def fitted(size: tuple[int, int], longest_side: int | None) -> tuple[int, int]:
    scale = min(1, longest_side / max(size)) if longest_side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _open(data: bytes) -> Image.Image:
    if not data:
        raise NotAnImage("The file is empty.")
    is_heif = _is_heif(data)
    formats = (*FORMATS, "HEIF") if is_heif and _load_heif_plugin() else FORMATS
    try:
        return Image.open(io.BytesIO(data), formats=formats)
    except UnidentifiedImageError:
        if is_heif and "HEIF" not in formats:
            raise UnreadableImage(
                "HEIC images need an extra package. "
                "In the project's folder, run: pip install -e '.[heic]'"
            ) from None
        raise NotAnImage(
            "The file is damaged, or is not a JPEG, PNG, WebP, AVIF, TIFF, BMP, GIF, PPM, PGM, "
            "JPEG 2000 or HEIC image."
        ) from None


def _is_heif(data: bytes) -> bool:
    return data[4:8] == b"ftyp" and data[8:12] in HEIF_BRANDS


@cache
def _load_heif_plugin() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


def _render(image: Image.Image, longest_side: int | None) -> Image.Image:
    size = fitted(image.size, longest_side)
    # A JPEG can be decoded straight to a half, a quarter or an eighth of its size.
    nearly = fitted(size, math.ceil(DRAFT_TOLERANCE * max(size)))
    draft = image.draft(None, nearly) if size != image.size else None
    scale_transparent_colour(image)
    image.load()
    # Read only now: some plug-ins turn the image as they load it, and drop the tag.
    turn = _turn_upright(image)
    profile = image.info.get("icc_profile")
    image = to_eight_bits(image)
    if size != image.size:
        box = draft[1] if draft else None
        image = image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
    image = to_srgb(image, profile)
    if turn is not None:
        image = image.transpose(turn)
    image.info = {}
    return image


def _turn_upright(image: Image.Image) -> Image.Transpose | None:
    try:
        return UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError):  # Damaged metadata does not spoil the pixels.
        return None
