"""Messages that wake idle workers. Losing one costs a short wait, and a second does no harm."""

import logging
from functools import partial

from celery import current_app
from django.db import transaction

from retrieval.jobs.models import Worker

WORK_TASK = "cbir.work"

logger = logging.getLogger(__name__)


def wake_workers(job_id: int, at_most: int = 1) -> None:
    transaction.on_commit(partial(_send, job_id, at_most))


def _send(job_id: int, at_most: int) -> None:
    count = min(at_most, Worker.objects.count())
    try:
        for _ in range(count):
            current_app.send_task(WORK_TASK, [job_id], retry=False, ignore_result=True)
    except Exception as error:  # each transport has errors of its own
        logger.warning("The broker is out of reach (%s). The job will be sent again.", error)
