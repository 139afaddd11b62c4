from argparse import ArgumentParser, Namespace

from cbirsite.startup import open_site
from engine.text import counted, one_line


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It exits with 1 if it finds a fault."


def run(options: Namespace) -> int:
    open_site(upgrade=False)
    from django.contrib.auth.models import User

    from retrieval.collections.models import Entry
    from retrieval.experiments.models import Run
    from retrieval.storage.audit import audit

    checked = faults = 0
    for owner in User.objects.order_by("pk"):
        entries = Entry.objects.filter(collection__owner=owner)
        runs = Run.objects.filter(experiment__version__collection__owner=owner)
        for name, fault in audit(owner.pk, runs.values_list("file", flat=True)):
            checked += 1
            if fault:
                faults += 1
                uses = entries.filter(sha256=name.rpartition("/")[2]).order_by("pk")
                print(f"{fault}: {name}")
                for path, place in dict.fromkeys(uses.values_list("path", "collection__name")):
                    print(one_line(f"  {path} in “{place}”"))
    print(f"Checked {counted(checked, 'file')} and found {counted(faults, 'fault')}.")
    return int(faults > 0)
