"""Compile the C kernels for this processor, once. Wordgate also runs without them."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from wordgate.core.cache_folder import ensure_entry, is_whole
from wordgate.engine.backends.native.instruction_sets import (
    COMMON_FLAGS,
    FEATURES_ABOVE_CAP,
    INSTRUCTION_SETS,
    SOURCES,
    InstructionSet,
)


class KernelBuildError(Exception):
    """The kernels cannot be had here; the message says why."""


def supported_instruction_sets(cpuinfo: Path = Path("/proc/cpuinfo")) -> list[InstructionSet]:
    try:
        features = set(cpuinfo.read_text().split())
    except OSError:
        return []
    features -= FEATURES_ABOVE_CAP.get(os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper(), set())
    return [isa for isa in INSTRUCTION_SETS if features.issuperset(isa.features.split())]


def compile_library(isa_name: str, flags: Sequence[str], output: Path) -> None:
    # GCC first: its OpenMP runtime is the one torch has loaded, so both use the same threads.
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("cc")
    if not compiler:
        raise KernelBuildError("no C compiler was found; install gcc")
    command = [*shlex.split(compiler), *COMMON_FLAGS.split(), *flags, f"-DISA_{isa_name.upper()}"]
    command += [*map(str, sorted(SOURCES.glob("*.c"))), "-o", str(output), "-lm"]
    try:
        subprocess.run(command, check=True, capture_output=True, text=True, timeout=300)
    except subprocess.CalledProcessError as error:
        raise KernelBuildError(f"{compiler} failed: {error.stderr.strip()[-300:]}") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KernelBuildError(f"{compiler} could not be run: {error}") from error


def ensure_library(cache_dir: Path) -> Path:
    """Return the library for the best instruction set that the processor and compiler both have."""
    failure = KernelBuildError(f"there are none for this {platform.system()} {platform.machine()} processor")
    for isa in supported_instruction_sets():
        try:
            return _ensure_built(cache_dir, isa)
        except KernelBuildError as error:
            failure = error
    raise failure


def has_library(cache_dir: Path) -> bool:
    """Whether `ensure_library` would start no compiler."""
    return all(is_whole(*_entry(cache_dir, isa)) for isa in supported_instruction_sets()[:1])


def _ensure_built(cache_dir: Path, isa: InstructionSet) -> Path:
    (entry, stamp), name = _entry(cache_dir, isa), f"{isa.name}.so"
    ensure_entry(entry, stamp, lambda folder: compile_library(isa.name, isa.flags.split(), folder / name))
    return entry / name


def _entry(cache_dir: Path, isa: InstructionSet) -> tuple[Path, str]:
    """Its folder and its stamp."""
    digest = hashlib.sha256(f"{COMMON_FLAGS} {isa.flags} {platform.libc_ver()}".encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())
    return cache_dir / "kernels" / isa.name, digest.hexdigest()
