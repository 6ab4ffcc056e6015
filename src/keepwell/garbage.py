"""When Python looks for garbage. Loading Keepwell makes many objects that all stay, so looking then only costs time."""

import atexit
import gc

_USUAL = gc.get_threshold()


def collect_rarely() -> None:
    """Suit a process that is loading, or that ends soon. This saves a third of a command that opens the data folder."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # the system frees the memory faster than the last collection would


def collect_as_usual() -> None:
    """Suit a server that has loaded. What is loaded stays, and each full collection would pause calls to look at it."""
    gc.freeze()
    gc.set_threshold(*_USUAL)
