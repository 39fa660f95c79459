"""Ask a subprocess to fetch and convert the model, so that a worker never holds the fp32 weights or transformers."""

import json
import sys
from dataclasses import dataclass

from gevent import subprocess

from wordgate.errors import ModelError
from wordgate.settings import Settings


@dataclass(frozen=True)
class Order:
    model: str | None  # None: the user chose no model
    precision: str
    kernels: str
    cache_folder: str


@dataclass(frozen=True)
class PreparedModel:
    name: str
    folder: str
    library: str | None
    fallback_notice: str | None
    notes: list[str]


def prepare_model(settings: Settings) -> PreparedModel:
    """Blocks only the calling greenlet. Progress goes to standard error. Raises ModelError."""
    order = Order(settings.translate_model, settings.translate_precision, settings.kernels, str(settings.cache_folder))
    # -P keeps the working folder off the path; the package is found where this process found it.
    start = "import sys; sys.path[:] = sys.argv[2:]; from wordgate.models.prepare import main; main(sys.argv[1])"
    command = [sys.executable, "-P", "-c", start, json.dumps(vars(order)), *sys.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            answer = process.stdout.read()
        finally:
            process.kill()
    if not answer:
        raise ModelError(
            f"Preparing the model ended with status {process.returncode}. "
            "If nothing above says why, the machine probably ran out of memory."
        )
    result = json.loads(answer)
    if "error" in result:
        raise ModelError(result["error"])
    return PreparedModel(**result)
