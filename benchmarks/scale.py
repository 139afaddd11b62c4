"""Importing, browsing, indexing and searching 100,000 images on one machine."""

from collections.abc import Iterator

from benchmarks.frame import Bench, Figure
from benchmarks.searching import searching
from benchmarks.site import Site
from benchmarks.tour import Tour
from benchmarks.variations import varied_collection


def measure(bench: Bench) -> Iterator[Figure]:
    folder = varied_collection(bench, bench.size(100_000, 300))
    with Site(bench.scratch / "site", OPENBLAS_NUM_THREADS="1") as site:
        tour = Tour(site)
        yield from tour.importing(folder)
        yield from tour.browsing()
        yield from searching(tour, bench.photos(count=30), upload_target=300)
        yield from tour.peak_memory(at_most=4000)
        for part in sorted(site.data_dir.glob("files/owners/*/*")):
            size = sum(file.stat().st_size for file in part.rglob("*") if file.is_file())
            yield Figure(f"On disk: {part.name}", size / 1e6, "MB")
