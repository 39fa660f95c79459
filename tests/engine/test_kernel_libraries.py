"""Which instruction sets a processor has, and where their libraries come from."""

import pytest

from wordgate.engine.backends.native import build
from wordgate.engine.backends.native.instruction_sets import INSTRUCTION_SETS

SETS = {isa.name: isa for isa in INSTRUCTION_SETS}


@pytest.mark.parametrize(
    ("cap", "names"),
    [("", ["avx512_vnni", "avx_vnni", "avx2"]), ("AVX2_VNNI", ["avx_vnni", "avx2"]), ("avx2", ["avx2"])],
)
def test_onednns_cap_holds_for_the_native_kernels(tmp_path, monkeypatch, cap, names):
    (tmp_path / "cpuinfo").write_text(" ".join(SETS[name].features for name in ("avx512_vnni", "avx_vnni")))
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
    assert [isa.name for isa in build.supported_instruction_sets(tmp_path / "cpuinfo")] == names


def test_no_compiler_or_no_cpuinfo_gives_a_reason(tmp_path, monkeypatch):
    assert build.supported_instruction_sets(tmp_path / "as-on-macos") == []
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(build.KernelBuildError, match=r"no-such-compiler|none for this"):
        build.ensure_library(tmp_path)
