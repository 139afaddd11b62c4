from argparse import ArgumentParser, Namespace
from contextlib import suppress

from cbirsite.launcher.options import add_workers_option, stop_on_signals
from cbirsite.startup import open_site


def add_arguments(parser: ArgumentParser) -> None:
    add_workers_option(parser)
    parser.add_argument(
        "--check",
        action="store_true",
        help="start nothing; exit with 0 if a worker is alive on this machine, and 1 if not",
    )


def run(options: Namespace) -> int:
    stop_on_signals()
    open_site(upgrade=False)
    from cbirsite.launcher.pool import WorkerPool, machine_name
    from retrieval.jobs.models import worker_is_running

    if options.check:
        return 0 if worker_is_running(machine_name()) else 1
    with suppress(KeyboardInterrupt), WorkerPool(options.workers) as pool:
        print(f"Workers: {options.workers}. Ctrl-C stops them.", flush=True)
        pool.run()
    return 0
