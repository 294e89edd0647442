import time


def wait_until(ready, seconds=120):
    """The limit only keeps a broken test from hanging."""
    end = time.monotonic() + seconds
    while not (result := ready()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return result
