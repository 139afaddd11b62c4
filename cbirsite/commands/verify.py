from argparse import ArgumentParser, Namespace

from cbirsite.cli import printable
from cbirsite.startup import open_site


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It changes nothing, and exits with 1 if it finds a fault."


def run(options: Namespace) -> int:
    open_site(upgrade=False)
    from django.contrib.auth.models import User

    from retrieval.collections.models import Entry
    from retrieval.storage.audit import audit

    checked = faults = 0
    for owner in User.objects.order_by("pk"):
        entries = Entry.objects.filter(collection__owner=owner)
        for name, fault in audit(owner.pk):
            checked += 1
            if fault:
                faults += 1
                uses = entries.filter(sha256=name.rpartition("/")[2]).order_by("pk")
                places = dict.fromkeys(uses.values_list("path", "collection__name"))
                where = "".join(f"\n  {path} in “{collection}”" for path, collection in places)
                print(printable(f"{fault}: {name}{where}"))
    print(f"Checked {checked:,} files. Faults: {faults:,}.")
    return int(faults > 0)
