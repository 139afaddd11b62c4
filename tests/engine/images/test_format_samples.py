"""Files that other programs wrote: the public samples of Pillow, pillow-heif and PngSuite."""

from importlib.util import find_spec

import numpy as np
import pytest

from engine.images.decode import decode
from engine.images.scan import scan
from tests.support.machine import missing


@pytest.fixture
def formats(datasets):
    return datasets / "formats"


def difference(first, second):
    return np.abs(decode(first.read_bytes()) - decode(second.read_bytes()).astype(float)).mean()


def test_every_sample_is_read(formats):
    if not find_spec("pillow_heif"):
        missing("needs the heic extra")
    files = [path for path in formats.glob("*/*") if not {"LICENSE", "PngSuite"} & {path.stem}]
    with scan(formats) as found:
        assert (len(found.dataset), found.skipped) == (len(files), [])
    assert decode((formats / "pillow_heif/arrow.heic").read_bytes(), 400).shape == (400, 300, 3)


def test_one_photo_looks_the_same_in_every_format_and_orientation(formats):
    grey = {"hopper_16bit.pgm", "hopper_g4.tif", "hopper_gray.jpg"}
    samples = [path for path in formats.glob("pillow/hopper*") if path.name not in grey]
    assert len(samples) > 20
    for path in samples:
        assert difference(path, formats / "pillow/hopper.png") < 9, path.name


@pytest.mark.parametrize(
    ("first", "second", "tolerance"),
    [
        ("pillow/hopper_16bit.pgm", "pillow/hopper_gray.jpg", 6),
        ("pillow/16bit.MM.cropped.tif", "pillow/16bit.cropped.jp2", 0),
        ("pillow/pil_sample_cmyk.jpg", "pillow/tiff_strip_cmyk_jpeg.tif", 3),
        ("pillow/transparent.png", "pillow/transparent.webp", 3),
        ("pillow/iss634.gif", "pillow/iss634.webp", 1),
        ("pngsuite/basi6a16.png", "pngsuite/basn6a16.png", 0),
        ("pngsuite/tbrn2c08.png", "pngsuite/tbyn3p08.png", 1),
    ],
)
def test_twins_agree(formats, first, second, tolerance):
    assert difference(formats / first, formats / second) <= tolerance
