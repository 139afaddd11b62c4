import io
from urllib.parse import quote

import numpy as np
import openpyxl
import pytest
from scipy.spatial.distance import cdist

from engine.errors import InputError
from engine.images.dataset import Dataset, Item
from engine.ranking.uploaded import read_run, uploaded_ranker
from engine.store import FolderStore

# Numbered files, so that row and column numbers look like their names.
PATHS = ["sea/0.jpg", "sea/1.jpg", "sea/2.jpg", "café bar/3.jpg", "café bar/4.jpg"]
DATASET = Dataset(Item(path, f"{n}", f"{n}") for n, path in enumerate(PATHS))
ALL = np.arange(len(PATHS))
VECTORS = np.random.default_rng(0).normal(size=(5, 3)).round(4)
COSINE = cdist(VECTORS, VECTORS, "cosine")
FILES = [path.split("/")[1] for path in PATHS]


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def text(rows, separator=",", encoding="utf-8"):
    return "\r\n".join(separator.join(map(str, row)) for row in rows).encode(encoding)


def xlsx(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def named(matrix, names=PATHS):
    return [[name, *row] for name, row in zip(names, matrix.tolist(), strict=True)]


def trec(spell=quote, iteration="Q0"):
    return [
        [spell(PATHS[query]), iteration, spell(PATHS[image]), 1, -COSINE[query, image], "mine"]
        for query in ALL
        for image in ALL
    ]


def changed(matrix, row, value):
    matrix = matrix.copy()
    matrix[row, 1] = value
    return matrix


def distances(data, queries=ALL, gallery=ALL, **options):
    run = read_run("mine", data, DATASET, **options)
    return uploaded_ranker(run, DATASET, queries, gallery).distances(queries)


SAME_RUN = {
    "npz": npz(paths=PATHS, vectors=VECTORS),
    "npz in another order, with other keys": npz(n=FILES[::-1], x=VECTORS[::-1], y=ALL),
    "npz with classes": npz(names=PATHS, labels=["a"] * 5, features=VECTORS[:, :, None]),
    "npz of bytes": npz(paths=[f"C:\\data\\{p}".encode() for p in PATHS], vectors=VECTORS),
    "npz by name": npz(**dict(zip(PATHS, VECTORS, strict=True))),
    "npz with a stranger": npz(paths=[*PATHS, "x.jpg"], vectors=[*VECTORS, [np.nan] * 3]),
    "npz distances": npz(paths=PATHS, distances=COSINE),
    "npz similarities": npz(paths=PATHS, similarities=-COSINE),
    "npz rectangle": npz(queries=PATHS[::-1], gallery=PATHS, distances=COSINE[::-1]),
    "csv": text(named(VECTORS)),
    "csv without extensions": text([["id", 0, 1, 2], *named(VECTORS, ALL)]),
    "csv from pandas": text(
        [["", "file", "label", 0, 1, 2]]
        + [[n, FILES[4 - n], 100 * n, *VECTORS[4 - n]] for n in ALL]
    ),
    "csv below a title": text(
        [["# Made by us"], ["Model:", "ours", "", "", ""], ["file", "Class ID", "a", "b", "c"]]
        + [[PATHS[n], 100 * n, *VECTORS[n]] for n in ALL]
    ),
    "csv of filtered pandas rows": text(
        [["", "file", 0, 1, 2]] + [[50 + 7 * n, PATHS[n], *VECTORS[n]] for n in ALL]
    ),
    "csv with true minus signs": text(named(VECTORS)).replace(b"-", "−".encode()),
    "csv about many more images": text(
        [["file", "a", "b", "c"], *named(VECTORS), *([f"x{n}.jpg", 1, 2, 3] for n in range(999))]
    ),
    "csv from R": text([["V1", "V2", "V3"], *named(VECTORS)]),
    "csv with names last": text([[*row[1:], "sea", row[0]] for row in named(VECTORS)]),
    "csv from a German Excel": text(
        [[row[0], *(str(x).replace(".", ",") for x in row[1:])] for row in named(VECTORS)],
        ";",
        "utf-8-sig",
    ),
    "utf-16 tsv": text(named(VECTORS), "\t", "utf-16"),
    "xlsx": xlsx(named(VECTORS)),
    "csv distances": text([["", *PATHS[::-1]], *named(COSINE[:, ::-1])]),
    "csv distances from R": text([PATHS, *named(COSINE)]),
    "csv distances without a header": text(named(COSINE)),
    "trec": text(trec(), " "),
    "trec with spaces in names": text(trec(str), "\t"),
    "trec with iteration 0": text(trec(iteration=0), " "),
}


@pytest.mark.parametrize("form", SAME_RUN)
def test_every_form_gives_the_same_distances(form):
    np.testing.assert_allclose(distances(SAME_RUN[form]), COSINE, atol=1e-12)


@pytest.mark.parametrize("form", ["npz", "npz distances", "trec"])
def test_a_stored_run_serves_a_split_of_fewer_images(form, tmp_path):
    store = FolderStore(tmp_path)
    store.save("run", read_run("mine", SAME_RUN[form], DATASET))
    queries, gallery = np.array([1]), np.array([0, 2, 3])
    ranker = uploaded_ranker(store.load("run"), Dataset(DATASET.items[1:]), queries, gallery)
    np.testing.assert_allclose(ranker.distances(queries), COSINE[[2]][:, [1, 3, 4]])


def test_embeddings_can_be_compared_by_another_distance():
    found = distances(SAME_RUN["npz"], distance="euclidean")
    np.testing.assert_allclose(found, cdist(VECTORS, VECTORS), atol=1e-7)


def test_what_a_trec_run_omits_is_not_retrieved():
    found = distances(b"0.jpg Q0 2.jpg 1 0.9 x\n\n0.jpg Q0 1.jpg 2 0.5 x\n", queries=ALL[:1])
    assert found.tolist() == [[np.inf, -0.5, -0.9, np.inf, np.inf]]


REFUSED = {
    "no vector for sea/0.jpg": npz(paths=PATHS[1:], vectors=VECTORS[1:]),
    "no column for café bar/4.jpg": text([["", *PATHS[:4]], *named(COSINE[:, :4])]),
    "no ranking for café bar/4.jpg": text(trec()[:20], " "),
    "NaN, infinity .* of sea/2.jpg": npz(paths=PATHS, vectors=changed(VECTORS, 2, np.nan)),
    "NaN, infinity .* of sea/1.jpg": text(named(changed(VECTORS, 1, np.inf))),
    "NaN, minus .* of sea/0.jpg": npz(paths=PATHS, distances=changed(COSINE, 0, np.nan)),
    "3 × 5, but its names call for 5 × 5": npz(paths=PATHS, vectors=VECTORS.T),
    "5 × 4, but its names call for 5 × 5": npz(paths=PATHS, distances=COSINE[:, 1:]),
    r"shape \(5, 2, 2\)": npz(paths=PATHS, vectors=np.ones((5, 2, 2))),
    "4 cells, but not that of sea/0.jpg": text([["sea/0.jpg", 1], *named(VECTORS)[1:]]),
    "3 values, but not that of 0.jpg": npz(**{"0.jpg": [1], "1": [1, 2, 3], "2": [1, 2, 3]}),
    "names sea/0.jpg twice": npz(paths=[*PATHS[:4], "0.jpg"], vectors=VECTORS),
    "None of its names, such as a, b": npz(paths=list("abcde"), vectors=VECTORS),
    "seems to hold similarities": text([["", *PATHS], *named(1 - COSINE)]),
    "“m” is square": npz(paths=PATHS, m=COSINE),
    "Python objects": npz(paths=np.array(PATHS, dtype=object), vectors=VECTORS),
    "no array of file names": npz(vectors=VECTORS),
    "points and commas, as in “1,234.5”": text([[path, 0.5, "1,234.5"] for path in PATHS], ";"),
    "no plain number in the row of sea/0.jpg": text([[path, 1, "1 234"] for path in PATHS], ";"),
    "no numbers": text([[path, "sea"] for path in PATHS]),
    "A quote near row 3": text(named(VECTORS)[:2]) + b'\n"2.jpg,1,2,3\n3.jpg,1,2,3',
    "No row names an image": b"0.5,0.25\n0.1,0.3\n",
    "Line 2 names “9.jpg”": b"0.jpg Q0 1.jpg 1 1 x\n0.jpg Q0 9.jpg 2 0 x",
    "Line 2 ranks sea/1.jpg .* second time": b"0.jpg Q0 1.jpg 1 1 x\n0.jpg Q0 1.jpg 2 0 x",
    "Line 1 scores sea/1.jpg for sea/0.jpg": b"0.jpg Q0 1.jpg 1 nan x",
    "Line 1 is not of the form": b"0.jpg Q0 1.jpg 1",
    "mine: It is empty": b"\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_fault_is_refused_by_name(message):
    with pytest.raises(InputError, match=message):
        distances(REFUSED[message])


def test_a_name_that_fits_two_images_is_refused():
    dataset = Dataset([Item("a/1.jpg", "0", "0"), Item("b/1.jpg", "1", "1")])
    with pytest.raises(InputError, match=r"“1.jpg” could be any of a/1.jpg, b/1.jpg"):
        read_run("mine", b"1.jpg,0.5,0.5", dataset)
