"""Any mode, depth and colour profile to 8-bit sRGB on white."""

import io
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms

WHITE = (255, 255, 255)
PNG_KEY_SCALES = {"L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}


def scale_transparent_colour(image: Image.Image) -> None:
    """Call this before loading. Pillow scales a PNG's pixels to 8 bits, but not this colour."""
    if image.format == "PNG" and "transparency" in image.info:
        stored_as = image.tile[0].args  # type: ignore[attr-defined]
        if scale := PNG_KEY_SCALES.get(stored_as):
            key = (np.asarray(image.info["transparency"]) * scale).astype(int).tolist()
            image.info["transparency"] = tuple(key) if image.mode == "RGB" else key


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The image in one of the modes L, RGB, CMYK, LA and RGBA, which all resample well."""
    if image.mode.startswith(("I", "F")):
        return _scaled_greys(image)
    mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Finish an image from `to_eight_bits`: apply its profile, and lay it on white."""
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    if alpha:
        image = image.convert(image.mode.removesuffix("A"))
    if profile and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, WHITE), alpha) if alpha else image


def _scaled_greys(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys at 255."""
    values = np.asarray(image)
    tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        black, white = 0.0, 2.0 ** tags.get(ExifTags.Base.BitsPerSample, [16])[0] - 1
    else:  # Floats and signed or 32-bit integers have no agreed white.
        values = np.nan_to_num(values, posinf=0, neginf=0)
        black, white = min(float(values.min()), 0.0), max(float(values.max()), 1.0)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == 0:
        black, white = white, black
    greys = values.astype(np.float32)
    greys -= black
    greys *= 255 / (white - black)
    if "transparency" in image.info:
        greys[values == image.info["transparency"]] = 255
    return Image.fromarray(np.rint(greys, out=greys).astype(np.uint8))


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged, as viewers have it, or is just sRGB."""
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    # From sRGB to sRGB only adds rounding, which would tell a file from its untagged copy.
    colours = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    probe = Image.fromarray(colours).convert(mode)
    change = np.asarray(transform.apply(probe), dtype=int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None
