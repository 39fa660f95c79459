"""Real Triton and real TorchServe on loopback, as peers and as references."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from loadtest.servers import Server, free_port
from wordgate.errors import WordgateError

BIN = Path(sys.executable).parent
# NVIDIA's wheel holds Triton 2.51 with its Python backend, which was built for numpy 1.
TRITON_PACKAGES = ("nvidia-pytriton==0.7.0", "numpy==1.26.4")


def ensure_triton(folder: Path) -> Path:
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.{os.getpid()}")
        install = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--target",
            str(partial),
            *TRITON_PACKAGES,
        ]
        result = subprocess.run(install, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        python = sysconfig.get_python_version()
        stub = partial / f"pytriton/tritonserver/python_backend_stubs/{python}/triton_python_backend_stub"
        if result.returncode or not stub.exists():
            shutil.rmtree(partial, ignore_errors=True)
            raise WordgateError(f"Triton cannot be installed for Python {python} here:\n{result.stdout[-1000:]}")
        shutil.copy(stub, partial / "pytriton/tritonserver/backends/python")
        partial.rename(folder)
    return folder


def start_triton(installed: Path, repository: Path, environment: Mapping[str, str] = {}) -> Server:
    home, port = installed / "pytriton/tritonserver", free_port()
    command = [f"{home}/bin/tritonserver", f"--model-repository={repository}", f"--backend-directory={home}/backends"]
    command += ["--http-address=127.0.0.1", f"--http-port={port}", "--allow-grpc=false", "--allow-metrics=false"]
    paths = {"PYTHONPATH": str(installed), "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"), **_this_python()}
    return Server(command, port, {**paths, **environment})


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
    return Server(command, port, {"TMPDIR": str(folder), "TEMP": str(folder), **_this_python(), **environment}, folder)


def _this_python() -> dict[str, str]:
    return {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
