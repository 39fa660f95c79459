"""What hatch_build.py puts in a wheel. The project is a copy with one line of C, so that compiling takes no time."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile

import pytest
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

from loadtest.servers import ROOT
from tests.support.helpers import need
from wordgate.engine.backends.native.instruction_sets import INSTRUCTION_SETS

NATIVE = "wordgate/engine/backends/native"
NAMES = [isa.name for isa in INSTRUCTION_SETS if isa.machine == platform.machine().replace("arm64", "aarch64")]


@pytest.fixture
def project(tmp_path):
    need(shutil.which("gcc") and NAMES, "gcc, and an architecture that has native kernels")
    native = tmp_path / "project/app" / NATIVE
    shutil.copytree(ROOT / "app" / NATIVE, native, ignore=shutil.ignore_patterns("*.[ch]", "libraries"))
    (native / "one.c").write_text("int one(void) { return 1; }\n")
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def old_compiler(tmp_path):
    """Lacks the newest instruction set."""
    script = tmp_path / "old-gcc"
    refusal = f'case "$* " in *"-DISA_{NAMES[0].upper()} "*) echo unrecognized option >&2; exit 1;; esac'
    script.write_text(f'#!/bin/sh\n{refusal}\nexec gcc "$@"\n')
    script.chmod(0o755)
    return str(script)


def hatchling(project, *arguments, **environment):
    command = [sys.executable, "-m", "hatchling", "build", "-t", *arguments]
    return subprocess.run(command, cwd=project, env=os.environ | environment, capture_output=True, text=True)


def wheel(project, **environment):
    """Its tag, the names of its libraries, and what the build said."""
    result = hatchling(project, "wheel", **environment)
    assert result.returncode == 0, result.stderr
    (path,) = project.glob("dist/*.whl")
    (tag,) = parse_wheel_filename(path.name)[3]
    with zipfile.ZipFile(path) as archive:
        libraries = [name.removeprefix(f"{NATIVE}/libraries/") for name in archive.namelist() if name.endswith(".so")]
    return tag, sorted(name.removesuffix(".so") for name in libraries), result.stderr


def test_an_sdist_builds_a_wheel_of_every_set_for_any_python(project, tmp_path):
    assert hatchling(project, "sdist").returncode == 0
    subprocess.run(["tar", "-xf", next(project.glob("dist/*.tar.gz"))], cwd=tmp_path, check=True)
    tag, libraries, _ = wheel(next(tmp_path.glob("wordgate-*")))
    assert libraries == sorted(NAMES)
    assert (tag.interpreter, tag.abi, tag.platform != "any", tag in sys_tags()) == ("py3", "none", True, True)


def test_a_set_that_the_compiler_lacks_is_left_out(project, old_compiler):
    _, libraries, said = wheel(project, CC=old_compiler)
    assert libraries == sorted(NAMES[1:])
    assert f"The {NAMES[0]} kernels are left out" in said


@pytest.mark.parametrize(("setting", "cause"), [("all", "unrecognized option"), ("sse2", "takes all, none")])
def test_a_build_fails_without_the_sets_that_it_was_asked_for(project, old_compiler, setting, cause):
    result = hatchling(project, "wheel", CC=old_compiler, WORDGATE_BUILD_KERNELS=setting)
    assert (result.returncode, cause in result.stderr, list(project.glob("dist/*"))) == (1, True, [])


@pytest.mark.parametrize("environment", [{"PATH": "", "CC": ""}, {"WORDGATE_BUILD_KERNELS": "none"}])
def test_an_editable_install_keeps_its_libraries_and_a_wheel_without_any_is_pure(project, environment):
    assert hatchling(project, "wheel:editable", "--hooks-only").returncode == 0
    assert sorted(path.stem for path in project.glob(f"app/{NATIVE}/libraries/*.so")) == sorted(NAMES)
    tag, libraries, _ = wheel(project, **environment)
    assert (str(tag), libraries) == ("py3-none-any", [])
