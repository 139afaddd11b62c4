from argparse import ArgumentParser, Namespace
from contextlib import suppress

from cbirsite.launcher.options import add_workers_option, stop_on_signals
from cbirsite.startup import open_site


def add_arguments(parser: ArgumentParser) -> None:
    add_workers_option(parser)


def run(options: Namespace) -> None:
    stop_on_signals()
    open_site(upgrade=False)
    from cbirsite.launcher.pool import WorkerPool

    with suppress(KeyboardInterrupt), WorkerPool(options.workers) as pool:
        print(f"Workers: {options.workers}. Ctrl-C stops them.", flush=True)
        pool.run()
