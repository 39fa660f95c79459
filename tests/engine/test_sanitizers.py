"""`make test-sanitizers` runs the tests marked `sanitized` on kernels built with AddressSanitizer and UBSan."""

import os
import subprocess
import sys

import pytest

from wordgate.engine.backends.native.build import ensure_library

# Stores one row, in a slot that may lie outside the cache or off its alignment. Vectors may be unaligned, so it has 15
# values, of which the last go one by one.
STORE = """
import ctypes, sys
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
kv_cache = ctypes.c_void_p(libc.malloc(2 * 16 * 2) + int(sys.argv[3]))
row, slot = (ctypes.c_float * 16)(), ctypes.c_int32(int(sys.argv[2]))
ctypes.CDLL(sys.argv[1]).store_rows(row, 16, 1, 15, kv_cache, 16, ctypes.byref(slot), 1)
"""


@pytest.mark.sanitized
@pytest.mark.skipif("libasan" not in os.environ.get("LD_PRELOAD", ""), reason="`make test-sanitizers` runs it")
@pytest.mark.parametrize(
    ("slot", "offset", "report"), [(1, 0, ""), (2, 0, "heap-buffer-overflow"), (0, 1, "misaligned")]
)
def test_both_sanitizers_are_watching(cache_dir, slot, offset, report):
    command = [sys.executable, "-c", STORE, ensure_library(cache_dir), str(slot), str(offset)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode != 0, report in result.stderr) == (bool(report), True), result.stderr
