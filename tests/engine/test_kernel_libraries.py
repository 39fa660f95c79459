"""Which instruction sets a processor has, and where their libraries come from."""

import ctypes
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.support.helpers import need
from wordgate.commands.doctor import examine
from wordgate.core.settings import Settings
from wordgate.engine.backends.native import build, compiler
from wordgate.engine.backends.native.instruction_sets import INSTRUCTION_SETS, InstructionSet
from wordgate.engine.backends.native.processor import supported_instruction_sets

SETS = {isa.name: isa for isa in INSTRUCTION_SETS}
ANSWER = '__attribute__((visibility("default"))) int answer(void) { return %d; }\n'
FAST, PLAIN = (InstructionSet(name, "any", "", "") for name in ("fast", "plain"))


@pytest.mark.parametrize(
    ("cap", "names"),
    [
        ("", ["amx", "avx512_vnni", "avx_vnni", "avx512bw", "avx2"]),
        ("AVX512_CORE_VNNI", ["avx512_vnni", "avx_vnni", "avx512bw", "avx2"]),
        ("AVX512_CORE", ["avx512bw", "avx2"]),
        ("AVX2_VNNI", ["avx_vnni", "avx2"]),
        ("avx2", ["avx2"]),
    ],
)
def test_onednns_cap_holds_for_the_native_kernels(tmp_path, monkeypatch, cap, names):
    (tmp_path / "cpuinfo").write_text(" ".join(SETS[name].features for name in ("amx", "avx_vnni")))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
    assert [isa.name for isa in supported_instruction_sets(tmp_path / "cpuinfo")] == names


@pytest.mark.parametrize(
    ("values", "features"),
    [({"DotProd": 1, "I8MM": 1}, "asimddp i8mm"), ({"DotProd": 1, "I8MM": 0}, "asimddp"), ({}, "")],
)
def test_a_mac_has_the_sets_that_linux_would_find_on_its_processor(tmp_path, monkeypatch, values, features):
    def sysctlbyname(name, value, size, new_value, new_size):
        feature = name.decode().removeprefix("hw.optional.arm.FEAT_")
        if feature not in values:
            return -1
        value.contents.value = values[feature]
        return 0

    (tmp_path / "cpuinfo").write_text(features)
    monkeypatch.setattr(sys, "platform", "linux")
    expected = supported_instruction_sets(tmp_path / "cpuinfo")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(ctypes, "CDLL", lambda name: SimpleNamespace(sysctlbyname=sysctlbyname))
    assert supported_instruction_sets() == expected
    assert bool(expected) == bool(features)


def test_a_mac_without_developer_tools_has_no_compiler(monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(shutil, "which", lambda name: f"/usr/bin/{name}")
    monkeypatch.setattr(subprocess, "run", lambda command, **options: SimpleNamespace(returncode=2))
    with pytest.raises(build.KernelBuildError, match="no C compiler"):
        compiler.find_compiler()


def test_a_processor_without_kernels_gives_a_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(build, "supported_instruction_sets", lambda: supported_instruction_sets(tmp_path / "absent"))
    with pytest.raises(build.KernelBuildError, match=r"none for this.*times slower"):
        build.ensure_library(tmp_path)


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """The folder of an install's libraries, for two made-up sets and one line of C."""
    need(shutil.which("gcc"), "gcc")
    (tmp_path / "answer.c").write_text(ANSWER % 1)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(compiler, "SOURCES", tmp_path)
    monkeypatch.setattr(build, "supported_instruction_sets", lambda: [FAST, PLAIN])
    for module in ("wordgate.engine.backends.native.build", "wordgate.commands.doctor"):
        monkeypatch.setattr(f"{module}.SHIPPED", tmp_path / "libraries")
    for isa in (FAST, PLAIN):
        compiler.ship_library(isa, tmp_path / "libraries")
    return tmp_path / "libraries"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_shipped_libraries_need_no_compiler_and_no_cache(shipped, cache, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert list(build.usable_libraries(cache)) == [shipped / "fast.so", shipped / "plain.so"]
    assert (build.has_library(cache), cache.exists()) == (True, False)


def test_changed_sources_are_compiled_one_set_at_a_time(shipped, cache, tmp_path):
    (tmp_path / "answer.c").write_text(ANSWER % 2)
    assert not build.has_library(cache)
    libraries = build.usable_libraries(cache)
    assert ctypes.CDLL(next(libraries)).answer() == 2
    assert (build.has_library(cache), len(list(cache.rglob("*.so")))) == (True, 1)
    assert next(libraries) == cache / "kernels/plain/plain.so"


def test_changed_flags_are_compiled(shipped, cache, monkeypatch):
    monkeypatch.setattr(build, "supported_instruction_sets", lambda: [replace(FAST, flags="-O1")])
    assert build.ensure_library(cache).is_relative_to(cache)


def test_a_shipped_library_that_does_not_load_is_compiled(shipped, cache):
    (shipped / "fast.so").write_text("not a library")
    assert ctypes.CDLL(build.ensure_library(cache)).answer() == 1


def test_a_sanitizer_in_cc_gets_a_library_that_no_plain_start_takes(shipped, cache, monkeypatch):
    monkeypatch.setenv("CC", "gcc -fsanitize=undefined")
    assert build.ensure_library(cache).is_relative_to(cache)
    monkeypatch.delenv("CC")
    shutil.rmtree(shipped)
    assert not build.has_library(cache)


def finding(subject, cache):
    return next(each for each in examine(Settings(cache_dir=cache)) if each.subject == subject)


def test_the_doctor_says_what_each_missing_library_costs(shipped, cache, monkeypatch):
    assert "fast kernels do not work here" in finding("Kernels", cache).text  # since they are only one line of C
    monkeypatch.setattr("wordgate.engine.backends.select.checked_native", lambda library: None)
    assert finding("Kernels", cache).text == "native fast, which came with the install."
    monkeypatch.setenv("CC", "no-such-compiler")
    (shipped / "fast.so").unlink()
    assert finding("Kernels", cache).text.startswith("native plain, which came with the install. The faster fast")
    (shipped / "plain.so").unlink()
    text = finding("Kernels", cache).text
    assert all(words in text for words in ("no-such-compiler", "times slower", "from a wheel"))
    monkeypatch.delenv("CC")
    assert finding("Kernels", cache).text == "native fast, which was compiled into the cache."


def test_a_cache_that_cannot_be_made_stops_only_compiling(shipped, cache):
    cache.write_text("a file")
    (shipped / "fast.so").unlink()
    assert build.ensure_library(cache) == shipped / "plain.so"
    assert finding("Cache", cache).is_problem
    (shipped / "plain.so").unlink()
    assert finding("Kernels", cache).is_problem
