from argparse import ArgumentParser, Namespace
from pathlib import Path

from cbirsite.startup import open_site
from engine.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file that `cbir backup` wrote")


def run(options: Namespace) -> None:
    if not options.file.is_file():
        raise InputError(f"There is no file {options.file}.")
    open_site()
    from cbirsite.backup.archive import restore

    try:
        restore(options.file)
    except OSError as error:
        raise InputError(f"Restoring stopped: {error}. Mend that, then run it again.") from error
    print("Restored. Accounts, passwords, API tokens and share links are as they were.")
