#!/usr/bin/env python
"""Offers the commands of `cbir`, and Django's own without the word `django` before them."""

import sys

from cbirsite.cli import COMMANDS, main

if __name__ == "__main__":
    arguments = sys.argv[1:]
    if arguments and arguments[0] not in (*COMMANDS, "-h", "--help"):
        arguments.insert(0, "django")
    sys.exit(main(arguments))
