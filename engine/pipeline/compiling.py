"""Numba compiles each kernel at its first use, and caches it. Users are told why they wait."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

NOTICE = "Compiling numeric kernels for this machine. It takes up to a minute, and happens once."


class _FirstCompile(event.Listener):
    def __init__(self, tell: Callable[[str], object]) -> None:
        self.tell = tell
        self.told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told:
            self.told = True
            self.tell(NOTICE)

    def on_end(self, ended: event.Event) -> None:
        pass


@contextmanager
def announcing_compilation(tell: Callable[[str], object]) -> Iterator[None]:
    """Call `tell` once if anything in the block has to be compiled."""
    with event.install_listener("numba:compile", _FirstCompile(tell)):
        yield
