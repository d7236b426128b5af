import random

_MOST_DOUBLINGS = 20


def backoff(failures: int, first: float, longest: float) -> float:
    """Seconds to wait after so many failures in a row, spread so that retries do not bunch up."""
    return min(first * 2.0 ** min(failures - 1, _MOST_DOUBLINGS), longest) * random.uniform(0.9, 1.1)
