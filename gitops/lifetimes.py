"""How long child processes and garbage live."""

import atexit
import ctypes
import gc
import signal
import sys

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def die_with_parent() -> None:
    """As a `preexec_fn`, it has Linux kill the child when its parent dies, however that happens."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def tune_collector() -> None:
    """What we allocate is mostly kept, and seldom cyclic. By default a quarter of the time goes on looking."""
    gc.set_threshold(200_000, 20, 20)
    # Nor is it worth taking apart at the end.
    atexit.register(gc.freeze)
