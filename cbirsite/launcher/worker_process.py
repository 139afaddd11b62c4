"""One Celery worker, as the launcher starts it: `python -m … NAME`.

Each does one chunk at a time in a process of its own. The launcher is their pool, since it can
tell at once which chunk a dead worker held, and nothing is forked after BLAS or Numba has started.
"""

import os
import signal
import sys
import threading

NICENESS = 10  # pages and searches come first


def main(name: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the launcher's to handle
    if hasattr(os, "nice"):
        os.nice(NICENESS)

    from cbirsite.startup import set_django_up

    set_django_up()
    from cbirsite.celery import app
    from cbirsite.launcher.warm_up import warm_up_in_background
    from retrieval.jobs.kinds import load_kinds
    from retrieval.jobs.messages import WORK_TASK
    from retrieval.jobs.worker import ThisWorker

    worker = ThisWorker(name)

    def leave_with_launcher() -> None:
        os.read(sys.stdin.fileno(), 1)  # the pipe closes however the launcher ends
        worker.leave()

    @app.task(name=WORK_TASK)
    def work(job_id: int) -> None:
        worker.work()

    threading.Thread(target=leave_with_launcher, daemon=True).start()
    threading.Thread(target=worker.beat_forever, daemon=True).start()
    load_kinds()
    warm_up_in_background()
    worker.work()
    app.WorkController(
        hostname=name, pool_cls="solo", concurrency=1, without_gossip=True, without_mingle=True
    ).start()


if __name__ == "__main__":
    main(sys.argv[1])
