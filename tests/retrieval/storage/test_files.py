"""The same behaviour from a folder and from a real S3 server."""

import numpy as np
import pytest

from engine.store import LostArrays
from retrieval.storage.arrays import ArrayStore, array_file
from retrieval.storage.files import OwnerFiles


@pytest.fixture(params=["folder", "s3"], autouse=True)
def backend(request, settings):
    if request.param == "s3":
        bucket = request.getfixturevalue("s3").empty_bucket()
        options = {
            "bucket_name": bucket["CBIR_S3_BUCKET"],
            "endpoint_url": bucket["CBIR_S3_ENDPOINT_URL"],
            "region_name": bucket["CBIR_S3_REGION"],
            "access_key": bucket["CBIR_S3_ACCESS_KEY"],
            "secret_key": bucket["CBIR_S3_SECRET_KEY"],
        }
        files = {"BACKEND": "retrieval.storage.s3.S3Backend", "OPTIONS": options}
        settings.STORAGES = {**settings.STORAGES, "default": files}


def test_owners_do_not_see_each_others_files():
    OwnerFiles(1).save("a/b", b"mine")
    OwnerFiles(12).save("c", b"")

    assert OwnerFiles(1).read("a/b") == b"mine"
    assert [(file.name, file.size) for file in OwnerFiles(1).walk()] == [("a/b", 4)]
    assert OwnerFiles(1).exists("a/b")
    assert not OwnerFiles(12).exists("a/b")


def test_a_write_that_fails_leaves_nothing():
    def write_half():
        with OwnerFiles(1).writing("a") as file:
            file.write(b"half")
            raise InterruptedError

    with pytest.raises(InterruptedError):
        write_half()

    assert not list(OwnerFiles(1).walk())


@pytest.mark.parametrize("reader", [OwnerFiles.read, OwnerFiles.local_path])
def test_a_deleted_file_is_not_found(reader):
    files = OwnerFiles(1)
    files.save("deleted", b"1")
    reader(files, "deleted")

    files.delete("deleted")
    files.delete("deleted")

    with pytest.raises(FileNotFoundError):
        reader(files, "deleted")


def test_arrays_come_back_mapped_and_are_listed_by_folder():
    store = ArrayStore(1)
    for name in ("models/b", "models/a", "models/deeper/c", "modelsx/d"):
        store.save(name, {"values": np.arange(3.0)})

    values = store.load("models/a")["values"]

    assert values.tolist() == [0, 1, 2]
    assert not values.flags.writeable
    assert store.names("models") == ["models/a", "models/b"]


@pytest.mark.parametrize("length", [0, 40, -1])
def test_arrays_that_were_cut_short_are_dropped(length):
    store = ArrayStore(1)
    store.save("models/a", {"values": np.arange(100.0)})
    store.files.save(array_file("models/a"), store.files.read(array_file("models/a"))[:length])

    with pytest.raises(LostArrays):
        store.load("models/a")

    assert store.names("models") == []
