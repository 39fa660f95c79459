"""Find the C kernels for this processor: those that the install compiled, or else compiled once into the cache."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

from wordgate.core.cache_folder import ensure_entry, is_whole
from wordgate.engine.backends.native.compiler import (
    SHIPPED,
    KernelBuildError,
    compile_library,
    find_compiler,
    shipped_library,
    source_stamp,
)
from wordgate.engine.backends.native.instruction_sets import INSTRUCTION_SETS, InstructionSet
from wordgate.engine.backends.native.processor import supported_instruction_sets

__all__ = [
    "INSTRUCTION_SETS",
    "KernelBuildError",
    "compile_library",
    "ensure_library",
    "has_library",
    "supported_instruction_sets",
    "usable_libraries",
]

COST = "The other routes are several times slower"


def usable_libraries(cache_dir: Path, notes: list[str] | None = None) -> Iterator[Path]:
    """Each library that this processor can run, fastest first. One may be compiled, but only when it is asked for.

    `notes` is told of faster instruction sets that could not be had. If none can, this raises KernelBuildError,
    or OSError where the cache is at fault.
    """
    supported = supported_instruction_sets()
    if not supported:
        raise KernelBuildError(f"there are none for this {platform.system()} {platform.machine()} processor. {COST}")
    failures: dict[str, KernelBuildError | OSError] = {}
    found_any = False
    for isa in supported:
        try:
            library = _shipped(isa) or _ensure_built(cache_dir, isa)
        except (KernelBuildError, OSError) as error:
            failures[isa.name] = error
            continue
        if notes is not None:
            notes += [f"The faster {name} kernels are not available: {why}." for name, why in failures.items()]
        failures.clear()
        found_any = True
        yield library
    if not found_any:
        failure = failures[supported[-1].name]  # the plainest set's, which no compiler is too old for
        if isinstance(failure, OSError):
            raise failure
        raise KernelBuildError(f"this install has none ready, and {failure}. {COST}. {_remedy()}") from failure


def ensure_library(cache_dir: Path, notes: list[str] | None = None) -> Path:
    """The first of `usable_libraries`."""
    return next(usable_libraries(cache_dir, notes))


def has_library(cache_dir: Path) -> bool:
    """Whether `ensure_library` would start no compiler."""
    return all(_shipped(isa) or is_whole(*_entry(cache_dir, isa)) for isa in supported_instruction_sets()[:1])


def _remedy() -> str:
    compiler = "Apple's compiler (`xcode-select --install`)" if sys.platform == "darwin" else "gcc"
    return f"Install Wordgate from a wheel for this platform, or install {compiler}, and start again"


def _shipped(isa: InstructionSet) -> Path | None:
    library = None if _sanitizer_flags() else shipped_library(isa, SHIPPED)
    if library:
        try:
            ctypes.CDLL(str(library))
        except OSError:  # as when it was linked against a newer libc
            return None
    return library


def _sanitizer_flags() -> list[str]:
    """A CC with these asks for a library that no install has, and that a plain start could not load."""
    return [word for word in os.environ.get("CC", "").split() if word.startswith("-fsanitize")]


def _ensure_built(cache_dir: Path, isa: InstructionSet) -> Path:
    (entry, stamp), name = _entry(cache_dir, isa), f"{isa.name}.so"
    if not is_whole(entry, stamp):
        find_compiler()  # first, since without one it does not matter whether the cache can be written
        flags = isa.flags.split() + (["-O1"] if _sanitizer_flags() else [])  # with those, -O3 takes minutes
        ensure_entry(entry, stamp, lambda folder: compile_library(isa.name, flags, folder / name))
    return entry / name


def _entry(cache_dir: Path, isa: InstructionSet) -> tuple[Path, str]:
    """Its folder and its stamp."""
    return cache_dir / "kernels" / isa.name, " ".join([source_stamp(isa), *platform.libc_ver(), *_sanitizer_flags()])
