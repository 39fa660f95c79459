"""Which of the kernels' instruction sets this processor has."""

import ctypes
import os
import sys
from pathlib import Path

from wordgate.engine.backends.native.instruction_sets import FEATURES_ABOVE_CAP, INSTRUCTION_SETS, InstructionSet

# Linux's name for a feature, and macOS's.
SYSCTL_NAMES = {"asimddp": "hw.optional.arm.FEAT_DotProd", "i8mm": "hw.optional.arm.FEAT_I8MM"}


def supported_instruction_sets(cpuinfo: Path = Path("/proc/cpuinfo")) -> list[InstructionSet]:
    """Fastest first."""
    features = _macos_features() if sys.platform == "darwin" else _linux_features(cpuinfo)
    features -= FEATURES_ABOVE_CAP.get(os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper(), set())
    return [isa for isa in INSTRUCTION_SETS if features.issuperset(isa.features.split())]


def _linux_features(cpuinfo: Path) -> set[str]:
    try:
        return set(cpuinfo.read_text().split())
    except OSError:
        return set()


def _macos_features() -> set[str]:
    libc, features = ctypes.CDLL(None), set()
    for feature, name in SYSCTL_NAMES.items():
        value = ctypes.c_int32(0)
        size = ctypes.c_size_t(ctypes.sizeof(value))
        failed = libc.sysctlbyname(name.encode(), ctypes.pointer(value), ctypes.pointer(size), None, ctypes.c_size_t(0))
        if not failed and value.value:
            features.add(feature)
    return features
