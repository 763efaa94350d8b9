"""How quick this machine is at the moment."""

import time

_STEPS, _TRIES = 1000, 3


def reference_seconds() -> float:
    """Returns the time that a fixed piece of work takes. Changing the work would need a new field for it."""
    times = []
    for _ in range(_TRIES):
        began = time.perf_counter()
        sum(step * step % 7 for step in range(_STEPS))
        times.append(time.perf_counter() - began)
    return round(min(times), 9)
