"""Compile the C kernels into the wheel, a library for each instruction set of this architecture.

WORDGATE_BUILD_KERNELS is `all`, `none` or a list such as `avx2,avx_vnni`, and the build fails unless those compile.
When it is unset, the build takes whichever the compiler can make, which may be none.
"""

import importlib.util
import os
import platform
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

APP = Path(__file__).parent / "app"
NATIVE = APP / "wordgate/engine/backends/native"
SETTING = "WORDGATE_BUILD_KERNELS"
OLDEST_MACOS = 14  # as torch's


def load_native(module: str) -> ModuleType:
    """Imports from that folder as a package of its own, since Wordgate's dependencies are not installed yet."""
    spec = importlib.util.spec_from_file_location("wordgate_native", NATIVE / "__init__.py")
    assert spec
    sys.modules.setdefault(spec.name, importlib.util.module_from_spec(spec))
    return importlib.import_module(f"{spec.name}.{module}")


compiler, instruction_sets = load_native("compiler"), load_native("instruction_sets")


class KernelsHook(BuildHookInterface):  # type: ignore[type-arg]  # whose parameters differ between versions
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # which runs from the checkout
            self._ship(compiler.SHIPPED)
        elif self._ship(Path(self._scratch.name)):
            build_data["force_include"][self._scratch.name] = str(compiler.SHIPPED.relative_to(APP))
            build_data["pure_python"] = False
            # ctypes loads the libraries, so one wheel serves every version of Python.
            build_data["tag"] = f"py3-none-{platform_tag()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _ship(self, folder: Path) -> bool:
        """Whether the folder now has any library."""
        setting = os.environ.get(SETTING, "")
        wanted = wanted_sets(setting)
        flags = [f"-mmacosx-version-min={OLDEST_MACOS}.0"] if sys.platform == "darwin" else []
        missing = [isa for isa in wanted if not compiler.shipped_library(isa, folder)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            builds = {isa.name: pool.submit(compiler.ship_library, isa, folder, flags) for isa in missing}
        for name, build in builds.items():
            try:
                build.result()
            except (compiler.KernelBuildError, OSError) as error:
                if setting:
                    raise RuntimeError(f"{SETTING} asks for the {name} kernels, but {error}") from error
                self.app.display_warning(f"The {name} kernels are left out: {error}")
        return any(compiler.shipped_library(isa, folder) for isa in wanted)


def wanted_sets(setting: str) -> list[Any]:
    machine = {"arm64": "aarch64"}.get(platform.machine(), platform.machine())
    known = {isa.name: isa for isa in instruction_sets.INSTRUCTION_SETS if isa.machine == machine}
    if setting == "none":
        return []
    if setting in ("", "all"):
        return list(known.values())
    names = {name.strip() for name in setting.split(",")}
    if unknown := names - set(known):
        raise ValueError(f"{SETTING} names {sorted(unknown)}. On {machine} it takes all, none, or some of {[*known]}.")
    return [known[name] for name in names]


def platform_tag() -> str:
    """auditwheel turns Linux's into a manylinux one. Python's own tag on a Mac may claim both architectures."""
    system = f"macosx_{OLDEST_MACOS}_0" if sys.platform == "darwin" else sys.platform
    return f"{system}_{platform.machine()}"
