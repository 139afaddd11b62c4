import os
import time

from retrieval.storage.machine import clear_local_files


def test_old_scratch_files_go_and_the_cache_keeps_the_latest_that_fit(settings, data_folder):
    settings.CACHE_DIR.mkdir()
    settings.CACHE_BYTES = 25
    hours_old = {"scratch/a": 1, "scratch/b": 30, "cache/c": 1, "cache/d": 3, "cache/e": 2}
    for name, hours in hours_old.items():
        (data_folder / name).write_bytes(bytes(10))
        os.utime(data_folder / name, (0, time.time() - hours * 3600))

    clear_local_files()

    assert sorted(path.name for path in data_folder.glob("*/*")) == ["a", "c", "e"]
