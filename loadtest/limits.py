"""The machine's limits, against which the benchmark's figures can be judged: `python -m loadtest.limits`."""

import ctypes
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordgate.core.hardware import usable_cores
from wordgate.engine.backends.native import build, compiler, instruction_sets

TRIES = 15
# limits.c has only vector products. On a processor with one of these, the engine may pass the limit that it finds.
MATRIX_SETS = ("amx", "neon_i8mm")


@dataclass(frozen=True)
class Limits:
    instruction_set: str
    operations_per_s: float  # in int8, a multiplication and an addition being two
    bytes_per_s: float  # read from memory


def best_rate(work: Callable[[], float]) -> float:
    rates = []
    for _ in range(TRIES):
        started_s = time.perf_counter()
        rates.append(work() / (time.perf_counter() - started_s))
    return max(rates)


def measure_limits(cores: int) -> Limits | None:
    """None on a processor that has no native kernels, or with no compiler."""
    isa = next((each for each in build.supported_instruction_sets() if each.name not in MATRIX_SETS), None)
    if not isa:
        return None
    try:
        command = shlex.split(compiler.find_compiler())
    except compiler.KernelBuildError:
        return None
    with tempfile.TemporaryDirectory() as folder:
        command += [*instruction_sets.COMMON_FLAGS.split(), *isa.flags.split(), f"-DISA_{isa.name.upper()}"]
        sources = Path(__file__).with_suffix(".c"), instruction_sets.SOURCES / "threads.c"
        subprocess.run([*command, f"-I{instruction_sets.SOURCES}", *sources, "-o", f"{folder}/limits.so"], check=True)
        library = ctypes.CDLL(f"{folder}/limits.so")
    library.multiply.restype = library.read_memory.restype = ctypes.c_double
    memory = np.ones(1 << 29, np.uint8)
    address, size = ctypes.c_void_p(memory.ctypes.data), ctypes.c_long(memory.size)
    operations = best_rate(lambda: library.multiply(ctypes.c_long(10**7), cores))
    read_bytes = best_rate(lambda: library.read_memory(address, size, cores))
    return Limits(isa.name, operations, read_bytes)


def describe_limits(limits: Limits | None) -> str:
    if not limits:
        return "The machine's limits cannot be measured: that takes a C compiler, and a processor with native kernels."
    operations = f"{limits.operations_per_s / 1e9:.0f} billion int8 operations a second ({limits.instruction_set})"
    return f"At best {operations}, and {limits.bytes_per_s / 1e9:.0f} GB/s"


if __name__ == "__main__":
    print(describe_limits(measure_limits(usable_cores())))
