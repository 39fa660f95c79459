"""The instruction sets that the C kernels have, and their compiler flags. It imports nothing of Wordgate's."""

from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent
# Not -ffast-math: it would reorder the rounding in simd.h and change the whole process's float mode.
COMMON_FLAGS = (
    "-O3 -std=gnu11 -shared -fPIC -fvisibility=hidden -pthread -fopenmp-simd "
    "-fno-math-errno -fno-trapping-math -ffinite-math-only -fno-signed-zeros"
)
AVX2_FEATURES, AVX2_FLAGS = "avx2 fma f16c", "-mavx2 -mfma -mf16c"
AVX512_FEATURES = f"{AVX2_FEATURES} avx512f avx512bw avx512dq avx512vl"
AVX512_FLAGS = f"{AVX2_FLAGS} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512"


@dataclass(frozen=True)
class InstructionSet:
    name: str
    machine: str  # "x86_64" or "aarch64": whose wheels carry it
    features: str
    flags: str


# Fastest first.
INSTRUCTION_SETS = (
    InstructionSet(
        "amx",
        "x86_64",
        f"{AVX512_FEATURES} avx512_vnni amx_tile amx_int8",
        f"{AVX512_FLAGS} -mavx512vnni -mamx-tile -mamx-int8",
    ),
    InstructionSet("avx512_vnni", "x86_64", f"{AVX512_FEATURES} avx512_vnni", f"{AVX512_FLAGS} -mavx512vnni"),
    InstructionSet("avx_vnni", "x86_64", f"{AVX2_FEATURES} avx_vnni", f"{AVX2_FLAGS} -mavxvnni"),
    InstructionSet("avx512bw", "x86_64", AVX512_FEATURES, AVX512_FLAGS),
    InstructionSet("avx2", "x86_64", AVX2_FEATURES, AVX2_FLAGS),
    InstructionSet("neon_i8mm", "aarch64", "asimddp i8mm", "-march=armv8.2-a+dotprod+i8mm"),
    InstructionSet("neon_dot", "aarch64", "asimddp", "-march=armv8.2-a+dotprod"),
)
# oneDNN's cap on instructions holds for these kernels too, so that one variable stands in for an older processor.
FEATURES_ABOVE_CAP = {
    "AVX2": {"avx512f", "avx_vnni"},
    "AVX2_VNNI": {"avx512f"},
    "AVX512_CORE": {"avx512_vnni", "avx_vnni"},
    "AVX512_CORE_VNNI": {"amx_int8"},
    "AVX512_CORE_BF16": {"amx_int8"},
    "AVX512_CORE_FP16": {"amx_int8"},
}
