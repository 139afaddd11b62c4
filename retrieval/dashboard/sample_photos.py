"""A toy collection, cut from the photos that come with scikit-image."""

import math
import random
from pathlib import Path

from PIL import Image

# Class name: the function in skimage.data, whose file is in the wheel, and whom to credit.
PHOTOS = {
    "astronaut": ("astronaut", "NASA, public domain"),
    "cat": ("chelsea", "Stéfan van der Walt, CC0"),
    "coffee": ("coffee", "Rachel Michetti, CC0"),
    "coins": ("coins", "Brooklyn Museum, no known restrictions"),
    "galaxies": ("hubble_deep_field", "NASA, public domain"),
    "photographer": ("camera", "Lav Varshney, CC0"),
    "rocket": ("rocket", "SpaceX, public domain"),
    "tissue": ("immunohistochemistry", "CMMI, no known restrictions"),
}
CUTS_PER_PHOTO = 12
WIDTH, HEIGHT = 256, 192

CREDITS = "; ".join(f"{label} ({credit})" for label, (_, credit) in PHOTOS.items())


def write_sample(folder: Path) -> None:
    """Fill a folder with one class of cuts for each photo. It is the same every time."""
    from skimage import data

    for label, (loader, _) in PHOTOS.items():
        photo = Image.fromarray(getattr(data, loader)()).convert("RGB")
        chance = random.Random(label)
        (folder / label).mkdir()
        for number in range(1, CUTS_PER_PHOTO + 1):
            source = photo if number % 6 else photo.convert("L")  # so that colour is not enough
            _cut(source, chance).save(folder / label / f"{label}-{number:02}.jpg", quality=90)


def _cut(photo: Image.Image, chance: random.Random) -> Image.Image:
    """A view that differs in place, size, tilt and light, so that methods make some mistakes."""
    tilt = chance.uniform(-0.3, 0.3)
    cos, sin = math.cos(tilt), math.sin(tilt)
    span_x, span_y = WIDTH * cos + HEIGHT * abs(sin), HEIGHT * cos + WIDTH * abs(sin)
    scale = chance.uniform(0.4, 1) * min(photo.width / span_x, photo.height / span_y)
    photo = photo.resize((math.ceil(photo.width / scale), math.ceil(photo.height / scale)))

    x = chance.uniform(span_x / 2, photo.width - span_x / 2)
    y = chance.uniform(span_y / 2, photo.height - span_y / 2)
    left, top = round(x - WIDTH / 2), round(y - HEIGHT / 2)
    tilted = photo.rotate(math.degrees(tilt), Image.Resampling.BICUBIC, center=(x, y))
    gamma = 2 ** chance.uniform(-0.6, 0.6)
    view = tilted.crop((left, top, left + WIDTH, top + HEIGHT))
    return view.point(lambda level: round(255 * (level / 255) ** gamma))
