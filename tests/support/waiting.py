import time


def eventually(check, seconds=40):
    """The check's first result that is true. An assertion in it that fails counts as not yet."""
    began = time.monotonic()
    while True:
        try:
            result = check()
            assert result, "the condition never held"
        except AssertionError:
            if (waited := time.monotonic() - began) > seconds:
                raise
            # Each look takes processor time from what is being waited for.
            time.sleep(min(0.05 + waited / 10, 0.25))
        else:
            return result
