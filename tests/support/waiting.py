import time


def eventually(check, seconds=40):
    """The check's first result that is true. An assertion in it that fails counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, "the condition never held"
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return result
