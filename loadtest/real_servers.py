"""Real Triton and real TorchServe on loopback, as peers and as references."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Mapping
from pathlib import Path

from loadtest.servers import ROOT, Server, free_port
from wordgate.core.errors import WordgateError
from wordgate.core.settings import Settings

BIN = Path(sys.executable).parent
# NVIDIA's wheel holds Triton 2.51 with its Python backend, which was built for numpy 1.
TRITON_PACKAGES = ("nvidia-pytriton==0.7.0", "numpy==1.26.4")
STUB = "triton_python_backend_stub"


def ensure_triton() -> Path:
    """A virtual environment whose own packages come before this one's. Raises WordgateError."""
    python = sysconfig.get_python_version()
    folder = Settings.from_environment().cache_folder / f"triton-{python}"
    packages, home = packages_of(folder), packages_of(folder) / "pytriton/tritonserver"
    if not (home / "backends/python" / STUB).exists():
        venv.create(folder, clear=True, symlinks=True)
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", f"--target={packages}", *TRITON_PACKAGES]
        result = subprocess.run(install, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if result.returncode or not (home / "python_backend_stubs" / python).exists():
            raise WordgateError(f"Triton cannot be installed for Python {python} here:\n{result.stdout[-1000:]}")
        shutil.copy(home / "python_backend_stubs" / python / STUB, home / "backends/python")
    (packages / "wordgate.pth").write_text(f"{ROOT / 'app'}\n{sysconfig.get_path('purelib')}\n")
    return folder


def start_triton(installed: Path, repository: Path, environment: Mapping[str, str] = {}) -> Server:
    home, port = packages_of(installed) / "pytriton/tritonserver", free_port()
    command = [f"{home}/bin/tritonserver", f"--model-repository={repository}", f"--backend-directory={home}/backends"]
    command += ["--http-address=127.0.0.1", f"--http-port={port}", "--allow-grpc=false", "--allow-metrics=false"]
    paths = {"LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"), **_first_on_path(installed / "bin")}
    return Server(command, port, {**paths, "PYTHONDONTWRITEBYTECODE": "1", **environment})


def make_archive(store: Path, name: str, handler: Path | str, *options: object, version: str = "1.0") -> None:
    command = [BIN / "torch-model-archiver", "--model-name", name, "--version", version, "--handler", handler]
    subprocess.run(list(map(str, [*command, "--export-path", store, *options])), check=True, capture_output=True)


def start_torchserve(store: Path, environment: Mapping[str, str] = {}) -> Server:
    """It writes its logs beside the store."""
    port, folder = free_port(), store.parent
    lines = [f"inference_address=http://127.0.0.1:{port}", "disable_system_metrics=true"]
    lines += [f"{name}_address=http://127.0.0.1:{free_port()}" for name in ("management", "metrics")]
    lines += [f"grpc_{name}_port={free_port()}" for name in ("inference", "management")]
    (folder / "config.properties").write_text("\n".join([*lines, f"initial_worker_port={free_port()}"]))
    command = [str(BIN / "torchserve"), "--start", "--foreground", "--model-store", str(store), "--models", "all"]
    command += ["--no-config-snapshots", "--disable-token-auth"]
    return Server(
        command, port, {"TMPDIR": str(folder), "TEMP": str(folder), **_first_on_path(BIN), **environment}, folder
    )


def start_torchserve_translator(folder: Path, environment: Mapping[str, str]) -> Server:
    store, adapter = folder / "store", ROOT / "deploy/torchserve"
    store.mkdir()
    make_archive(store, "translate", adapter / "translate_handler.py", "--config-file", adapter / "translate.yaml")
    return start_torchserve(store, environment)


def packages_of(environment: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": environment}))


def _first_on_path(folder: Path) -> dict[str, str]:
    """Both servers run models under the first Python that they find."""
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
