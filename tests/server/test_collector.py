"""Full garbage collections wait while a large text is read, but not for ever."""

import gc
import subprocess
import sys

import pytest

# Counts the full collections while it makes lists that last, with or without the pauses of a large text.
PROGRAM = """
import gc, sys
from wordgate.core import pacing
from wordgate.server import collector

is_paced, collector.LONGEST_DELAY_S = sys.argv[1] == "True", float(sys.argv[2])
pacing.YIELD_AFTER_S, collector.READING_ENDS_S = 0, 600
collector.Collector().install()
gc.freeze()
gc.collect()
before, kept = gc.get_stats()[2]["collections"], []
for _ in range(40):
    if is_paced:
        pacing.pace()
    kept += [[] for _ in range(10_000)]
print(gc.get_stats()[2]["collections"] - before)
"""


@pytest.mark.skipif(not gc.get_threshold()[2], reason="this Python collects in increments, never all at once")
@pytest.mark.parametrize(("is_paced", "delay_s", "collects"), [(False, 600, True), (True, 600, False), (True, 0, True)])
def test_a_full_collection_waits_only_for_a_large_text_and_only_so_long(is_paced, delay_s, collects):
    count = subprocess.check_output([sys.executable, "-c", PROGRAM, str(is_paced), str(delay_s)], text=True)
    assert (int(count) > 0) == collects
