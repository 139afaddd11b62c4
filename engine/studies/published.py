"""The figures that Al-Jubouri and Du published, and which collections they belong to.

From "A Content-Based Image Retrieval Method By Exploiting Cluster Shapes", Tables 2 to 4. They are
only ever shown beside measured figures, and marked as published.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from engine.images.dataset import Dataset

RUNS = ("centroids-mdl", "shapes-mdl", "centroids-55", "shapes-55")  # the order of each row below
IMAGES_PER_CLASS = 100


@dataclass(frozen=True)
class Published:
    name: str
    classes: Mapping[str, tuple[float, ...]]  # P@10
    overall: tuple[float, ...]  # the paper's "MAP"
    gains: Mapping[str, tuple[str, ...]]  # where the text calls shapes significantly better
    caveat: str = ""


WANG = Published(
    "WANG",
    {  # in the order of the files' numbers
        "People": (0.48, 0.72, 0.63, 0.85),
        "Beach": (0.55, 0.47, 0.54, 0.35),
        "Buildings": (0.44, 0.59, 0.64, 0.75),
        "Buses": (0.80, 0.81, 0.79, 0.90),
        "Dinosaurs": (0.95, 0.98, 0.77, 0.97),
        "Elephants": (0.67, 0.59, 0.73, 0.66),
        "Flowers": (0.88, 0.93, 0.78, 0.88),
        "Horses": (0.88, 0.90, 0.89, 0.91),
        "Mountains": (0.54, 0.48, 0.55, 0.39),
        "Foods": (0.52, 0.57, 0.57, 0.82),
    },
    (0.67, 0.70, 0.69, 0.75),
    {
        "shapes-mdl": ("Flowers", "Foods", "People", "Buildings"),
        "shapes-55": ("Flowers", "Buses", "Foods", "People", "Buildings", "Dinosaurs"),
    },
)

CALTECH6 = Published(
    "Caltech6",
    {
        "Car": (0.99, 0.997, 1.0, 1.0),
        "Motorcycle": (0.67, 0.72, 0.79, 0.99),
        "Airplanes": (0.74, 0.85, 0.80, 0.82),
        "Faces": (0.88, 0.995, 0.95, 1.0),
        "Leaves": (0.91, 0.98, 0.88, 0.99),
    },
    (0.84, 0.91, 0.88, 0.96),
    {
        "shapes-mdl": ("Airplanes", "Faces", "Leaves"),
        "shapes-55": ("Motorcycle", "Faces", "Leaves"),
    },
    "The paper's sample of 100 images from each class is unpublished, and the sample decides much.",
)

# Table 4: P@10 on WANG, as the paper quotes it, with its reference numbers.
OTHER_METHODS = {
    "Al-Jubouri and Du, cluster shapes": 0.75,
    "Lokoč et al. 2012 [9]": 0.58,
    "Karpagam and Rangarajan 2012 [41]": 0.73,
    "Salmi and Boucheham 2014 [42]": 0.75,
    "Chaudhary and Upadhyay 2014 [43]": 0.74,
    "Kundu et al. 2015 [44]": 0.757,
    "Feng et al. 2015 [45]": 0.6575,
}

# How copies of the datasets spell a class, where that doesn't contain the paper's name.
_SPELLINGS = {
    "People": ("people", "africa", "tribe"),
    "Buildings": ("building", "monument", "architecture"),
    "Buses": ("bus",),
    "Motorcycle": ("motor",),
    "Airplanes": ("plane",),
    "Leaves": ("leaves", "leaf"),
}


def recognise(dataset: Dataset) -> tuple[Published, dict[str, str]] | None:
    """The paper's collection that this one is by its classes, and the paper's name for each."""
    labels = {item.label for item in dataset}
    for published in (WANG, CALTECH6):
        if len(dataset) != IMAGES_PER_CLASS * len(published.classes):
            continue
        names = {label: name for label in labels for name in published.classes if _is(label, name)}
        if published is WANG and not names:
            names = _by_file_number(dataset)
        if len(labels) == len(names) and sorted(names.values()) == sorted(published.classes):
            return published, names
    return None


def _is(label: str, name: str) -> bool:
    spellings = _SPELLINGS.get(name, (name.casefold().removesuffix("s"),))
    return any(spelling in label.casefold() for spelling in spellings)


def _by_file_number(dataset: Dataset) -> dict[str, str]:
    """WANG as its publisher ships it: 0.jpg to 999.jpg, a hundred to each class."""
    label_of = {PurePosixPath(item.path).name: item.label for item in dataset}
    names = list(WANG.classes)
    pairs = {
        (label_of.get(f"{number}.jpg", ""), names[number // IMAGES_PER_CLASS])
        for number in range(len(dataset))
    }
    return dict(pairs) if len(pairs) == len(names) else {}
