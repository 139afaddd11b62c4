from argparse import ArgumentParser, Namespace

from django.conf import settings

from cbirsite.environment import env
from cbirsite.startup import open_site
from engine.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("username", help="the user who has forgotten their password")


def run(options: Namespace) -> None:
    open_site()
    from django.contrib.auth.models import User

    from retrieval.accounts.passwords import reset_path

    active = User.objects.filter(is_active=True).order_by("username")
    user = active.filter(username__iexact=options.username).first()
    if user is None:
        names = ", ".join(active.values_list("username", flat=True)) or "no one"
        raise InputError(
            f"There is no active user {options.username!r}. "
            f"The site in {settings.DATA_DIR} has {names}."
        )
    site = settings.PUBLIC_URL or f"http://127.0.0.1:{env.int('PORT', 8000)}"
    print("Open this link while the site runs. It works once, within a day.")
    print(site + reset_path(user))
    if not settings.PUBLIC_URL:
        print("If the site was started with --host or --port, change the address to match.")
