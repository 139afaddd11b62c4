"""The Celery app. Messages only wake workers: the database says what there is to do."""

from celery import Celery
from django.conf import settings

app = Celery("cbir", fixups=[])
app.conf.update(
    broker_url=settings.BROKER_URL or f"sqla+sqlite:///{settings.DATA_DIR / 'broker.sqlite3'}",
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
)
app.set_default()  # the current app is per thread, and requests are served by many
