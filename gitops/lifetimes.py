"""How long child processes live."""

import ctypes
import signal
import sys

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def die_with_parent() -> None:
    """As a `preexec_fn`, it has Linux kill the child when its parent dies, however that happens."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
