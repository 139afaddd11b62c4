import os
import socket
import threading
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from cbirsite.launcher import network
from cbirsite.launcher.options import add_workers_option, stop_on_signals
from cbirsite.startup import open_site

WEB_THREADS = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="H",
        help="address to listen on; 0.0.0.0 opens the site to the network (default: 127.0.0.1)",
    )
    parser.add_argument(
        "--port",
        type=int,
        default=os.environ.get("CBIR_PORT") or 8000,
        metavar="N",
        help="port to listen on (default: CBIR_PORT, or 8000)",
    )
    add_workers_option(parser)


def run(options: Namespace) -> None:
    stop_on_signals()
    listener = network.listen(options.host, options.port)
    own_url = network.url_of(listener, options.host)
    if not network.is_loopback(listener) and not os.environ.get("CBIR_PUBLIC_URL"):
        os.environ["CBIR_PUBLIC_URL"] = own_url
        os.environ.setdefault("CBIR_ALLOWED_HOSTS", ",".join(network.own_names()))
    open_site()
    from cbirsite.launcher.pool import WorkerPool
    from cbirsite.launcher.warm_up import warm_up_in_background

    start_web_server(listener)
    with suppress(KeyboardInterrupt), WorkerPool(options.workers) as pool:
        announce(own_url, options.workers)
        warm_up_in_background(delay=5)  # for searches; a worker gets to do the compiling
        pool.run()


def start_web_server(listener: socket.socket) -> None:
    import waitress
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.urls import reverse

    application = get_wsgi_application()
    reverse("healthz")  # imports every view now, rather than during the first request
    proxy = {"trusted_proxy": settings.TRUSTED_PROXY, "trusted_proxy_headers": "x-forwarded-for"}
    server = waitress.create_server(
        application,
        sockets=[listener],
        threads=WEB_THREADS,
        connection_limit=500,  # each browser keeps six open
        asyncore_use_poll=True,
        url_scheme="https" if settings.HTTPS else "http",
        **(proxy if settings.TRUSTED_PROXY else {}),
    )
    threading.Thread(target=server.run, daemon=True).start()


def announce(own_url: str, workers: int) -> None:
    from django.conf import settings

    from retrieval.accounts.invitations import first_account_path

    url = settings.PUBLIC_URL or own_url
    lines = [
        f"CBIR Workbench is running at {url}/",
        f"Data: {settings.DATA_DIR}",
        f"Workers: {workers}. Ctrl-C stops everything.",
    ]
    if path := first_account_path():
        lines += ["", "Open this link to create the first account. It works once.", url + path]
    print(*lines, sep="\n", flush=True)
