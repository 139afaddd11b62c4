import os
import struct
import sys
import tarfile
import tracemalloc
import zipfile
import zlib

import pytest

from engine.errors import InputError
from engine.images.labelling import LabelRule
from engine.images.scan import scan
from tests.support.intake import encoded, pattern, photo, tar_of, write_folder, zip_of

PETS = {"pets/cat/1.jpg": photo(0), "pets/dog/1.jpg": photo(1), "pets/dog/no suffix": photo(2)}
PACKERS = {
    "zip": zip_of,
    "tar": tar_of,
    **{kind: lambda files, kind=kind: tar_of(files, kind) for kind in ("gz", "bz2", "xz")},
}


@pytest.fixture
def scanned(tmp_path):
    def run(data):
        (tmp_path / "archive").write_bytes(data)
        with scan(tmp_path / "archive") as found:
            return found

    return run


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_gives_what_its_folder_gives(tmp_path, kind):
    (tmp_path / "archive").write_bytes(PACKERS[kind](PETS))
    with (
        scan(write_folder(tmp_path / "folder", PETS)) as plain,
        scan(tmp_path / "archive") as found,
    ):
        assert found.dataset.items == plain.dataset.items
        assert {item.path: found.read(item.sha256) for item in found.dataset} == PETS


@pytest.mark.parametrize("kind", PACKERS)
def test_a_cut_archive_is_refused(scanned, kind):
    data = PACKERS[kind]({f"cat/{seed}.jpg": photo(seed, (200, 200)) for seed in range(6)})
    with pytest.raises(InputError, match="damaged or incomplete"):
        scanned(data[: len(data) // 2])


def test_a_tar_cut_between_two_files_is_refused(scanned):
    data = tar_of(PETS)
    with pytest.raises(InputError, match="damaged or incomplete"):
        scanned(data[: data.index(b"pets/dog/1.jpg")])


def test_one_damaged_entry_is_named_and_the_rest_go_on(scanned):
    data = bytearray(zip_of(PETS))
    data[300] ^= 0xFF
    found = scanned(data)
    assert (len(found.dataset), [path for path, _ in found.skipped]) == (2, ["pets/cat/1.jpg"])


def test_an_archive_is_never_held_in_memory(tmp_path):
    files = {f"filler/{number}.bin": bytes(10**6) for number in range(200)} | PETS
    for name, data in {"a.zip": zip_of(files), "a.tgz": tar_of(files, "gz")}.items():
        (tmp_path / name).write_bytes(data)
        tracemalloc.start()
        with scan(tmp_path / name) as found:
            peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(found.dataset) == 3
        assert peak < 100 * 10**6


def test_paths_and_links_stay_inside_the_archive(scanned, tmp_path):
    outside = write_folder(tmp_path, {"outside.jpg": photo(9)}) / "outside.jpg"
    files = {"../cat/1.jpg": photo(0), "/dog/1.jpg": photo(1), "dog/2.jpg": str(outside)}
    found = scanned(tar_of(files | {"dog/3.jpg": "../cat/1.jpg"}))
    assert sorted(item.path for item in found.dataset) == ["cat/1.jpg", "dog/1.jpg", "dog/3.jpg"]
    assert [path for path, _ in found.skipped] == ["dog/2.jpg"]


def test_a_folder_s_links_are_followed_but_not_in_circles(tmp_path):
    root = write_folder(tmp_path / "set", {"cat/1.jpg": photo(0)})
    (root / "dog").symlink_to(write_folder(tmp_path / "elsewhere", {"1.jpg": photo(1)}))
    (root / "cat/loop").symlink_to(root)
    with scan(root) as found:
        assert sorted(item.path for item in found.dataset) == ["cat/1.jpg", "dog/1.jpg"]


def test_a_zip_s_unicode_name_field_is_believed(tmp_path):
    info = zipfile.ZipInfo("_/1.jpg")
    field = b"\x01" + struct.pack("<I", zlib.crc32(b"_/1.jpg")) + "猫/1.jpg".encode()
    info.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(info, photo(0))
    with scan(tmp_path / "a.zip") as found:
        assert found.dataset[0].label == "猫"


@pytest.mark.parametrize("kind", ["zip", "gz"])
@pytest.mark.parametrize("setting", ["CBIR_MAX_ENTRIES", "CBIR_MAX_UNPACKED_MB"])
def test_an_archive_past_a_limit_is_refused_by_its_name(scanned, monkeypatch, kind, setting):
    monkeypatch.setenv(setting, "2")
    with pytest.raises(InputError, match=f"over the limit of 2 .*{setting}"):
        scanned(PACKERS[kind](PETS | {"zeros.jpg": bytes(3 * 10**6)}))


def test_a_file_past_the_limit_is_skipped_unread(scanned, monkeypatch):
    monkeypatch.setenv("CBIR_MAX_FILE_MB", "1")
    [(path, reason)] = scanned(zip_of(PETS | {"big.jpg": bytes(2 * 10**6)})).skipped
    assert path == "big.jpg"
    assert "CBIR_MAX_FILE_MB" in reason


@pytest.mark.parametrize(
    "data", [b"", b"plain text", photo(0), zip_of({}), zip_of({"a.txt": b"a"})]
)
def test_a_source_without_images_is_an_error(scanned, data):
    with pytest.raises(InputError):
        scanned(data)


def test_wang_reads_the_same_flat_as_in_folders(datasets, tmp_path):
    for path in datasets.glob("wang/*/*"):
        (tmp_path / path.name).symlink_to(path)
    with scan(datasets / "wang") as nested, scan(tmp_path) as flat:
        pairs = {(a.label, b.label) for a, b in zip(nested.dataset, flat.dataset, strict=True)}
    assert len(pairs) == len(dict(pairs)) == 10


def test_a_large_file_that_is_no_image_is_not_read_through(scanned):
    large_image = encoded(pattern(0, (2000, 1500)), "BMP")
    data = zip_of({"film.mp4": bytes(60 * 10**6), "zeros.jpg": bytes(10**7), "a.bmp": large_image})
    tracemalloc.start()
    found = scanned(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(found.dataset), [path for path, _ in found.skipped]) == (1, ["zeros.jpg"])
    assert peak < 50 * 10**6


def test_a_tar_header_of_absurd_length_is_refused(scanned):
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 2**32
    with pytest.raises(InputError, match="impossible length"):
        scanned(header.tobuf(tarfile.GNU_FORMAT) + bytes(4096))


def test_classes_that_differ_only_in_case_are_pointed_out(scanned):
    [notice] = scanned(zip_of({"Cat/1.jpg": photo(0), "cat/2.jpg": photo(1)})).notices
    assert "“Cat” and “cat”" in notice


def test_the_encoding_of_names_can_be_chosen(tmp_path):
    (tmp_path / "a.zip").write_bytes(zip_of({"γάτα/1.jpg": photo(0)}, "cp737"))
    with scan(tmp_path / "a.zip", rule=LabelRule(name_encoding="cp737")) as found:
        assert (found.dataset[0].label, found.notices) == ("γάτα", [])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_folders_that_unzip_left_in_another_encoding_stay_apart(tmp_path):
    names = ["飞机", "汽车", "海滩", "大象"]
    files = {os.fsdecode(f"{name}/1.jpg".encode("gbk")): photo(n) for n, name in enumerate(names)}
    with scan(write_folder(tmp_path, files)) as found:
        assert {item.label for item in found.dataset} == set(names)
        assert "was guessed" in found.notices[0]
