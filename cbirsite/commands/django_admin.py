from argparse import REMAINDER, ArgumentParser, Namespace

from django.core.management import execute_from_command_line

from cbirsite.startup import make_data_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("arguments", nargs=REMAINDER, help="the command, then its arguments")


def run(options: Namespace) -> None:
    make_data_folder()
    execute_from_command_line(["cbir django", *options.arguments])
