from importlib import import_module

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "cbirsite"

    def ready(self) -> None:
        import_module("cbirsite.celery")  # so that starting a job reaches our broker
