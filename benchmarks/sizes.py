"""Every job, page and API call at 100, 1,000 and 10,000 images, and a tour with phone photos."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.frame import Bench, Figure, best_time
from benchmarks.searching import searching
from benchmarks.site import Site
from benchmarks.tour import Tour
from benchmarks.variations import varied_collection


def measure(bench: Bench) -> Iterator[Figure]:
    sizes = [100, 200] if bench.quick else [100, 1000, 10_000]
    *smaller, largest = [list(_tour(bench, size)) for size in sizes]
    for figure, *earlier in zip(largest, *smaller, strict=True):
        before = ", ".join(f"{one.value:.3g}" for one in earlier)
        yield replace(figure, detail="; ".join(filter(None, [f"smaller: {before}", figure.detail])))

    count = bench.size(100, 20)
    with Site(bench.scratch / "phone") as site:
        tour = Tour(site)
        folder = varied_collection(bench, count, longest_side=4032)
        for figure in (*tour.importing(folder), *tour.experimenting()):
            yield replace(figure, title=f"{figure.title}, {count} phone-sized photos")
        site.kill(tour.launcher)
        yield Figure("A second start of the site", best_time(site.serve, 1), "s", at_most=3)


def _tour(bench: Bench, size: int) -> Iterator[Figure]:
    folder = varied_collection(bench, size)
    with Site(bench.scratch / f"site-{size}", OPENBLAS_NUM_THREADS="1") as site:
        tour = Tour(site)
        yield from tour.importing(folder)
        yield from tour.browsing()
        yield from tour.experimenting()
        yield from tour.reading_results()
        yield from searching(tour, bench.photos(count=30), upload_target=150)
        yield from tour.peak_memory(at_most=2000)
