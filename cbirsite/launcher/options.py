"""What `cbir serve` and `cbir worker` have in common."""

import os
import signal
from argparse import ArgumentParser

from joblib import cpu_count


def add_workers_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=count,
        default=os.environ.get("CBIR_WORKERS") or cpu_count(),
        metavar="N",
        help="worker processes on this machine (default: CBIR_WORKERS, or one for each core)",
    )


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def stop_on_signals() -> None:
    """Make `kill` and `docker stop` end the command as Ctrl-C does."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
