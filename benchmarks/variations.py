"""Large collections made from crops, flips and colour shifts of the public photos."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.frame import Bench


def varied_collection(bench: Bench, count: int, longest_side: int | None = None) -> Path:
    """A folder of `count` different JPEGs in WANG's classes, enlarged to any `longest_side`."""
    folder = bench.scratch / f"varied-{count}-{longest_side}"
    photos = bench.photos(count=count)

    def write(number: int) -> None:
        photo = photos[number % len(photos)]
        target = folder / photo.parent.name / f"{number}.jpg"
        target.parent.mkdir(parents=True, exist_ok=True)
        image = variation(photo, seed=number)
        if longest_side:
            image = ImageOps.contain(image, (longest_side, longest_side))
        image.save(target, quality=88)

    if not folder.exists():
        with ThreadPoolExecutor() as pool:
            list(pool.map(write, range(count)))
    return folder


def variation(photo: Path, seed: int) -> Image.Image:
    random = np.random.default_rng(seed)
    with Image.open(photo) as original:
        margins = random.uniform(0, 0.15, 4) * (original.size * 2)
        image = ImageOps.crop(original.convert("RGB"), tuple(margins.astype(int).tolist()))
    levels = np.outer(random.uniform(0.85, 1.15, 3), np.arange(256)).clip(0, 255)
    image = image.point(levels.astype(int).ravel().tolist())
    return ImageOps.mirror(image) if random.random() < 0.5 else image
