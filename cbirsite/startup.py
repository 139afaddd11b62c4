"""What a command does before it touches the site's data."""

import secrets

import django
from django.core.management import call_command

from cbirsite.environment import data_folder, secret_file


def make_data_folder() -> None:
    data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    (data_folder() / "scratch").mkdir(exist_ok=True)
    if not secret_file().exists():
        secret_file().touch(mode=0o600)
        secret_file().write_text(secrets.token_urlsafe(48))


def open_site() -> None:
    """Set Django up on data of this release's format. Import models only after calling this."""
    make_data_folder()
    django.setup()
    call_command("migrate", verbosity=0)
