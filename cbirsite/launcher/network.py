"""The socket that the site listens on, and the addresses at which people reach it."""

import errno
import socket
from ipaddress import ip_address

import psutil

from engine.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is taken, perhaps by another `cbir serve`. Stop that program, or "
                "choose another port with --port or CBIR_PORT."
            ) from error
        raise InputError(f"Cannot listen on {host}, port {port}: {error}") from error


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket, host: str) -> str:
    address, port = listener.getsockname()[:2]
    if ip_address(address).is_unspecified:
        host = own_names()[0]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def own_names() -> list[str]:
    """What other machines may call this one: its network addresses, then its names."""
    running = {name for name, status in psutil.net_if_stats().items() if status.isup}
    addresses = [
        ip_address(link.address)
        for name, links in psutil.net_if_addrs().items()
        for link in links
        if name in running and link.family == socket.AF_INET
    ]
    reachable = [str(one) for one in addresses if not (one.is_loopback or one.is_link_local)]
    name = socket.gethostname().lower()
    return [*reachable, name, f"{name}.local"]
