import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from loadtest.servers import ROOT, Server, free_port
from tests.support.helpers import HOUSE, need, send
from wordgate.engine.backends.native.processor import supported_instruction_sets


@pytest.fixture
def one_set():
    """The only one that is compiled. test_build_hook.py has wheels of them all, from sources that take no time."""
    return need(supported_instruction_sets(), "a processor that has native kernels")[-1].name


def install(package, folder, **environment):
    """Gives the programs' folder of a new environment."""
    venv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    # The dependencies are borrowed, to spare a download. This does not bring in the checkout.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed", "--no-cache-dir", "--no-compile"]
    command = [venv / "bin/python", "-m", "pip", "install", *options, package]
    subprocess.run(command, env=os.environ | environment, check=True)
    return venv / "bin"


@pytest.fixture
def bare_machine(cache_dir, tiny_m2m100, tmp_path):
    """An environment with no compiler and no checkout, whose cache has the models but no kernels."""
    cache = tmp_path / "cache"
    cache.mkdir()
    for entry in cache_dir.iterdir():
        if entry.name != "kernels":
            (cache / entry.name).symlink_to(entry)
    return {"PATH": str(tmp_path / "venv/bin"), "CC": "", "PYTHONPATH": "", "WORDGATE_CACHE_DIR": str(cache)}


def serve(programs, model, environment):
    """Gives the route that translated, and the log."""
    elsewhere, port = programs.parent.with_name("elsewhere"), free_port()
    elsewhere.mkdir()
    for name in ("gunicorn.conf.py", "wordgate.py", "app.py", "json.py"):
        (elsewhere / name).write_text("raise SystemExit('read from the working folder')")
    command = [programs / "wordgate", "serve", "--bind", f"127.0.0.1:{port}", "--model", model]
    with Server(command, port, environment, elsewhere) as server:
        assert send(server.wait_for().port, HOUSE)[0] == 200
        return send(port, path="/health/ready")[1]["models"]["translate"]["kernels"], server.log


@pytest.mark.installed
def test_a_wheel_serves_on_the_native_route_with_no_compiler(one_set, bare_machine, tiny_m2m100, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, env=os.environ | {"WORDGATE_BUILD_KERNELS": one_set}, check=True)
    programs = install(next(tmp_path.glob("*.whl")), tmp_path, **bare_machine)
    assert serve(programs, tiny_m2m100, bare_machine)[0] == f"native {one_set}"

    check = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["cibuildwheel"]["test-command"]
    found = subprocess.check_output(check, shell=True, cwd=tmp_path, env=os.environ | bare_machine, text=True)
    assert found.startswith(str(programs.parent))


@pytest.mark.installed
def test_a_git_install_compiles_the_kernels_as_it_installs(one_set, bare_machine, tiny_m2m100, tmp_path):
    need(shutil.which("git") and (ROOT / ".git").exists(), "git and a clone")
    programs = install(f"git+{ROOT.as_uri()}", tmp_path, WORDGATE_BUILD_KERNELS=one_set)
    assert serve(programs, tiny_m2m100, bare_machine)[0] == f"native {one_set}"


@pytest.mark.installed
@pytest.mark.usefixtures("one_set")
def test_with_no_compiler_and_no_wheel_it_serves_and_says_the_cost(bare_machine, tiny_m2m100, tmp_path):
    programs = install(ROOT, tmp_path, **bare_machine)
    route, log = serve(programs, tiny_m2m100, bare_machine)
    assert route.startswith(("onednn", "portable"))
    doctor = [programs / "wordgate", "doctor", "--model", tiny_m2m100]
    for text in (log, subprocess.check_output(doctor, env=os.environ | bare_machine, text=True)):
        for words in ("no C compiler was found", "times slower", "from a wheel"):
            assert words in " ".join(text.split())


def test_the_pins_cover_the_ranges():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line and line[0] != "#"]
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["loadtest"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_setup_refuses_an_old_python(tmp_path):
    script = shutil.copytree(ROOT / "deploy", tmp_path / "deploy") / "setup.sh"
    old = tmp_path / "python3.9"
    old.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "import sys; sys.version_info = (3, 9); $2"\n')
    old.chmod(0o755)
    result = subprocess.run(["sh", script], env=os.environ | {"PYTHON": str(old)}, capture_output=True, text=True)
    assert (result.returncode, "needs Python 3.11" in result.stderr) == (1, True)
    assert not (tmp_path / ".venv").exists()
