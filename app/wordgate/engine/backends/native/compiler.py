"""Compile the C kernels. The build hook loads this without Wordgate or its dependencies, so it imports neither."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .instruction_sets import COMMON_FLAGS, SOURCES, InstructionSet

# What an install compiled: a library and a stamp for each instruction set.
SHIPPED = SOURCES / "libraries"


class KernelBuildError(Exception):
    """The kernels cannot be had here; the message says why."""


def find_compiler() -> str:
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("cc")
    if not compiler or _is_apples_stub(compiler):
        raise KernelBuildError("no C compiler was found")
    return compiler


def _is_apples_stub(compiler: str) -> bool:
    """A Mac without the developer tools has a gcc that opens a dialog to offer them."""
    if sys.platform != "darwin" or compiler not in ("/usr/bin/gcc", "/usr/bin/cc"):
        return False
    return subprocess.run(["/usr/bin/xcode-select", "--print-path"], capture_output=True).returncode != 0


def compile_library(isa_name: str, flags: Sequence[str], output: Path) -> None:
    compiler = find_compiler()
    command = [*shlex.split(compiler), *COMMON_FLAGS.split(), *flags, f"-DISA_{isa_name.upper()}"]
    command += [*map(str, sorted(SOURCES.glob("*.c"))), "-o", str(output), "-lm"]
    try:
        subprocess.run(command, check=True, capture_output=True, text=True, errors="replace", timeout=300)
    except subprocess.CalledProcessError as error:
        raise KernelBuildError(f"{compiler} failed: {error.stderr.strip()[-300:]}") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KernelBuildError(f"{compiler} could not be run: {error}") from error


def source_stamp(isa: InstructionSet) -> str:
    """Changes with the system, the flags and the sources."""
    digest = hashlib.sha256(f"{sys.platform} {COMMON_FLAGS} {isa.flags}".encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def ship_library(isa: InstructionSet, folder: Path, more_flags: Sequence[str] = ()) -> None:
    """Compile and stamp a library, for `shipped_library` to find."""
    library, stamp = folder / f"{isa.name}.so", folder / f"{isa.name}.stamp"
    folder.mkdir(exist_ok=True)
    stamp.unlink(missing_ok=True)  # so that an interrupted build vouches for nothing
    sources = source_stamp(isa)
    compile_library(isa.name, [*isa.flags.split(), *more_flags], library)
    stamp.write_text(sources)


def shipped_library(isa: InstructionSet, folder: Path) -> Path | None:
    """None unless it was compiled from today's sources and flags."""
    library, stamp = folder / f"{isa.name}.so", folder / f"{isa.name}.stamp"
    is_current = library.is_file() and stamp.is_file() and stamp.read_bytes() == source_stamp(isa).encode()
    return library if is_current else None
