"""When a worker's garbage collector runs."""

import gc
import math
import time

from wordgate.core.pacing import seconds_since_pause

# With Python's own 700, 10 and 10, the requests in flight are walked again and again, and next to nothing is freed.
# Full collections come as often as with those.
YOUNG_THRESHOLDS, FULL_THRESHOLD = (5000, 5), 2
NEVER = 1 << 30
READING_ENDS_S = 0.5
LONGEST_DELAY_S = 10


class Collector:
    """A full collection stops every thread while it walks all objects, and a large text that is being read has
    millions. So it waits for the reading to end, unless the last one was long ago."""

    def __init__(self) -> None:
        self._collected_s = -math.inf

    def install(self) -> None:
        """For a process that is a worker's own."""
        gc.set_threshold(*YOUNG_THRESHOLDS, FULL_THRESHOLD)
        gc.callbacks.append(self._on_collection)

    def _on_collection(self, phase: str, about: dict[str, int]) -> None:
        if phase == "stop":
            if about["generation"] == 2:
                self._collected_s = time.monotonic()
            may_wait = time.monotonic() < self._collected_s + LONGEST_DELAY_S
            is_put_off = may_wait and seconds_since_pause() < READING_ENDS_S
            gc.set_threshold(*YOUNG_THRESHOLDS, NEVER if is_put_off else FULL_THRESHOLD)
