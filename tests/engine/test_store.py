import numpy as np
import pytest

from engine.store import FolderStore, LostArrays

ARRAYS = {
    "names": np.array(["猫", "b", "c"]),
    "odd": np.arange(3, dtype=np.uint8),
    "matrix": np.arange(6.0).reshape(2, 3),
    "empty": np.empty((0, 2), np.float32),
    "scalar": np.array(1.5),
}


def test_arrays_come_back_equal_aligned_and_read_only(tmp_path):
    store = FolderStore(tmp_path)
    store.save("a/b", ARRAYS)
    loaded = store.load("a/b")
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
        assert loaded[name].flags.aligned
        assert not loaded[name].flags.writeable
    assert store.names("a") == ["a/b"]


@pytest.mark.parametrize("length", [0, 4, 40, -1])
def test_a_file_cut_short_is_dropped(tmp_path, length):
    store = FolderStore(tmp_path)
    store.save("a/b", ARRAYS)
    store.path("a/b").write_bytes(store.path("a/b").read_bytes()[:length])
    with pytest.raises(LostArrays):
        store.load("a/b")
    assert store.names("a") == []
