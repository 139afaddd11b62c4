"""How indexing with the code book grows with the collection."""

from collections.abc import Iterator

from benchmarks.frame import Bench, Figure, run_cbir
from benchmarks.variations import varied_collection

TINY = 10


def measure(bench: Bench) -> Iterator[Figure]:
    count = bench.size(1000, 50)
    folders = [varied_collection(bench, images) for images in (TINY, count, 10 * count)]
    [query] = bench.photos(count=1)
    for preset in ("codebook", "codebook-plus"):
        run_cbir("search", folders[0], query, "--method", preset)  # compiles, if it has to
        start_up, small, large = (
            run_cbir("search", folder, query, "--method", preset) for folder in folders
        )
        # Start-up is the same at every size, and would flatter the ratio.
        less, more = (usage.cpu_seconds - start_up.cpu_seconds for usage in (small, large))
        yield Figure(
            f"`{preset}`, CPU time to index {10 * count:,} images over {count:,}",
            more / less,
            "×",
            at_most=11,
            detail=f"{more:.1f} s against {less:.1f} s",
        )
        yield Figure(
            f"`{preset}`, peak memory for {10 * count:,} images",
            large.peak_megabytes,
            "MB",
            at_most=1000,
            detail=f"{small.peak_megabytes:.0f} MB for {count:,}",
        )
