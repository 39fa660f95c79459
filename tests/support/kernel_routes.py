"""Run the tests marked `each_route` on every kernel route that this machine has and `make test` does not take.

Routes round differently, so this finds a test that rests on a near tie before another processor does.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from wordgate.engine.backends.native.build import supported_instruction_sets

# torch's own operators follow, as they would on such a processor.
WITHOUT_AVX512 = {"ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
AVX2_ONLY = {"ONEDNN_MAX_CPU_ISA": "AVX2", **WITHOUT_AVX512}


@dataclass(frozen=True)
class Route:
    setting: str  # WORDGATE_KERNELS
    reported: str  # how a model's `kernels` must begin
    environment: dict = field(default_factory=dict)


ROUTES = {
    "amx": Route("native", "native amx"),
    "avx512_vnni": Route("native", "native avx512_vnni", {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"}),
    "avx512bw": Route("native", "native avx512bw", {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE"}),
    "avx_vnni": Route("native", "native avx_vnni", {"ONEDNN_MAX_CPU_ISA": "AVX2_VNNI", **WITHOUT_AVX512}),
    "avx2": Route("native", "native avx2", AVX2_ONLY),
    "neon_i8mm": Route("native", "native neon_i8mm"),
    "onednn": Route("onednn", "onednn"),
    "onednn_avx2": Route("onednn", "onednn, 7-bit", AVX2_ONLY),
    "portable": Route("portable", "portable"),
}
FORCED = ROUTES[name] if (name := os.environ.get("TEST_KERNEL_ROUTE")) else None


def check_route(setting, reported):
    """For whatever loads an int8 model. A test that sets WORDGATE_KERNELS otherwise keeps its own route."""
    if FORCED and setting == FORCED.setting:
        assert reported.startswith(FORCED.reported), f"{FORCED.reported} was forced, but {reported} ran"


def other_routes():
    native = [isa.name for isa in supported_instruction_sets()]
    has_vnni = any("vnni" in name for name in native)
    # No cap hides i8mm, so test_kernels.py alone takes the plainer Arm route.
    return [*(name for name in native[1:] if name in ROUTES), "onednn", *["onednn_avx2"] * has_vnni, "portable"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to pytest.", allow_abbrev=False)
    parser.add_argument("--route", action="append", choices=ROUTES, help="only this route")
    arguments, for_pytest = parser.parse_known_args()
    command, failed = [sys.executable, "-m", "pytest", "-m", "each_route", *for_pytest], []
    with tempfile.TemporaryDirectory() as folder:  # so that each model is converted once
        for name in arguments.route or other_routes():
            print(f"Kernel route: {name}", flush=True)
            forcing = {"TEST_KERNEL_ROUTE": name, "TEST_CACHE_DIR": str(Path(folder) / "cache")}
            if subprocess.run(command, env=os.environ | forcing | ROUTES[name].environment).returncode:
                failed.append(name)
    sys.exit(f"Tests failed on these routes: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
