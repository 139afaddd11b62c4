from argparse import ArgumentParser, Namespace
from pathlib import Path

from cbirsite.startup import open_site
from engine.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the zip file to create")


def run(options: Namespace) -> None:
    if options.file.exists():
        raise InputError(f"{options.file} exists already. Name a new file.")
    open_site(upgrade=False)
    from cbirsite.backup.archive import back_up

    try:
        count = back_up(options.file)
    except OSError as error:
        raise InputError(f"No backup was written to {options.file}: {error}") from error
    print(f"Saved the database and {count:,} files to {options.file}")
