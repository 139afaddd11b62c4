"""Embeddings or distances, as `numpy.savez` writes them."""

import io
import zipfile
from collections import Counter

import numpy as np

from engine.arrays import Arrays
from engine.errors import InputError
from engine.images import limits
from engine.images.archives import unpacked_size
from engine.images.paths import listed
from engine.ranking.uploads.matrix import NamedMatrix

NAME_KEYS = ("paths", "names", "files", "filenames", "file_names", "images", "ids")
VECTOR_KEYS = ("vectors", "embeddings", "features")
DISTANCE_KEYS = ("distances", "distance", "dist", "dists")
SIMILARITY_KEYS = ("similarities", "similarity", "scores")
EXAMPLE = "numpy.savez(file, paths=paths, vectors=vectors)"


def is_npz(data: bytes) -> bool:
    """An xlsx workbook is a zip too, so look at its members."""
    try:
        return any(name.endswith(".npy") for name in zipfile.ZipFile(io.BytesIO(data)).namelist())
    except zipfile.BadZipFile:
        return False


def read_npz(data: bytes) -> NamedMatrix:
    arrays = _load(data)
    texts = {key: array for key, array in arrays.items() if array.dtype.kind in "US" and array.ndim}
    numbers = {key: array for key, array in arrays.items() if array.dtype.kind in "biuf"}
    if not texts:
        return _one_array_for_each_image(numbers)

    matrices = {key: array for key, array in numbers.items() if array.ndim >= 2}
    key = _choose(matrices, (*VECTOR_KEYS, *DISTANCE_KEYS, *SIMILARITY_KEYS), "matrix of numbers")
    values = _as_rows(key, matrices[key])
    if key.lower() in SIMILARITY_KEYS:
        values = -values.astype(np.float64)
    if key.lower() not in VECTOR_KEYS and {"queries", "gallery"} <= set(texts):
        return NamedMatrix(values, _strings(texts["queries"]), _strings(texts["gallery"]))

    names = _strings(texts[_choose(texts, NAME_KEYS, "array of file names")])
    if key.lower() in (*DISTANCE_KEYS, *SIMILARITY_KEYS):
        return NamedMatrix(values, names, names)
    if key.lower() not in VECTOR_KEYS and values.shape == (len(names), len(names)):
        raise InputError(f"“{key}” is square, so say what it holds: call it vectors or distances.")
    return NamedMatrix(values, names)


def _load(data: bytes) -> Arrays:
    limits.FILE_SIZE.check(unpacked_size(data), "Unpacked, it")
    arrays = {}
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        for key in file.files:
            try:
                arrays[key] = np.asarray(file[key])
            except Exception as error:  # zip, zlib and NumPy each have their own for damaged input.
                raise InputError(
                    f"Its array “{key}” is damaged, or holds Python objects, which are not safe to "
                    "load. Save names as numpy.array(names, dtype=str), and vectors of one length."
                ) from error
    return arrays


def _choose(arrays: Arrays, usual_keys: tuple[str, ...], wanted: str) -> str:
    keys = [key for key in arrays if key.lower() in usual_keys] or list(arrays)
    if not keys:
        raise InputError(f"It has no {wanted}. Save it with {EXAMPLE}.")
    if len(keys) > 1:
        raise InputError(f"It has more than one {wanted}: {listed(keys)}. Save it with {EXAMPLE}.")
    return keys[0]


def _as_rows(key: str, array: np.ndarray) -> np.ndarray:
    """Networks often leave axes of length 1, as in images × features × 1 × 1."""
    if sum(length > 1 for length in array.shape[1:]) > 1:
        raise InputError(f"“{key}” has the shape {array.shape}, not one row for each image.")
    return array.reshape(len(array), int(np.prod(array.shape[1:])))


def _strings(array: np.ndarray) -> list[str]:
    names = array.ravel().tolist()
    return [name.decode(errors="replace") if isinstance(name, bytes) else name for name in names]


def _one_array_for_each_image(arrays: Arrays) -> NamedMatrix:
    if not arrays or any(array.squeeze().ndim > 1 for array in arrays.values()):
        raise InputError(f"It has no array of file names. Save it with {EXAMPLE}.")
    [(usual, _)] = Counter(array.size for array in arrays.values()).most_common(1)
    if odd := [name for name, array in arrays.items() if array.size != usual]:
        raise InputError(f"Most vectors have {usual:,} values, but not that of {listed(odd)}.")
    return NamedMatrix(np.array([array.ravel() for array in arrays.values()]), list(arrays))
