"""The instruction sets that the C kernels have, and their compiler flags. It imports nothing of Wordgate's."""

from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent
# Not -ffast-math: it would reorder the rounding in simd.h and change the whole process's float mode.
COMMON_FLAGS = (
    "-O3 -std=gnu11 -shared -fPIC -fopenmp -fno-math-errno -fno-trapping-math -ffinite-math-only -fno-signed-zeros"
)


@dataclass(frozen=True)
class InstructionSet:
    name: str
    machine: str  # "x86_64" or "aarch64": whose wheels carry it
    features: str
    flags: str


# Fastest first.
INSTRUCTION_SETS = (
    InstructionSet(
        "avx512_vnni",
        "x86_64",
        "avx512f avx512bw avx512dq avx512vl avx512_vnni",
        "-mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mprefer-vector-width=512",
    ),
    InstructionSet("avx_vnni", "x86_64", "avx2 fma f16c avx_vnni", "-mavx2 -mfma -mf16c -mavxvnni"),
    InstructionSet("avx2", "x86_64", "avx2 fma f16c", "-mavx2 -mfma -mf16c"),
    InstructionSet("neon_dot", "aarch64", "asimddp", "-march=armv8.2-a+dotprod"),
)
# oneDNN's cap on instructions holds for these kernels too, so that one variable stands in for an older processor.
FEATURES_ABOVE_CAP = {
    "AVX2": {"avx512_vnni", "avx_vnni"},
    "AVX2_VNNI": {"avx512_vnni"},
    "AVX512_CORE": {"avx512_vnni", "avx_vnni"},
}
