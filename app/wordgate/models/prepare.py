"""The subprocess that chooses a model and leaves it converted in the cache."""

import hashlib
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from wordgate.cache_folder import ensure_entry, is_whole
from wordgate.engine.native.build import KernelBuildError, ensure_library
from wordgate.engine.spec import FORMAT_VERSION
from wordgate.errors import ModelError
from wordgate.models import hub
from wordgate.models.prepared import Order, PreparedModel
from wordgate.settings import DEFAULT_TRANSLATE_MODEL, FALLBACK_TRANSLATE_MODEL

FALLBACK_NOTICE = (
    f"The model hub refused {DEFAULT_TRANSLATE_MODEL}, so the fallback {FALLBACK_TRANSLATE_MODEL} is serving. "
    "It translates only English to German, French and Romanian. "
    "For 100 languages, set WORDGATE_TRANSLATE_MODEL to a folder that holds M2M100."
)


def main(order_json: str) -> None:
    """Answers on standard output, and exits as soon as the parent closes standard input or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the hub need learn only which files are wanted
    order = Order(**json.loads(order_json))
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # whatever libraries print is progress, not the answer
        try:
            json.dump(vars(prepare(order)), answer)
        except ModelError as error:
            json.dump({"error": str(error)}, answer)
        except OSError as error:
            advice = f"Check that {order.cache_folder} is writable and has room, or set WORDGATE_CACHE_DIR."
            json.dump({"error": f"The model could not be stored: {error}. {advice}"}, answer)


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def prepare(order: Order) -> PreparedModel:
    name, folder = (order.model, _convert_chosen(order, order.model)) if order.model else _convert_default(order)
    library, notes = None, []
    if order.precision == "int8" and order.kernels in ("auto", "native"):
        try:
            library = str(ensure_library(Path(order.cache_folder)))
        except KernelBuildError as error:
            notes.append(f"The native kernels are not available: {error}.")
            if order.kernels == "native":
                raise ModelError(f"{notes[0]} Unset WORDGATE_KERNELS to use a slower route.") from error
    fell_back = not order.model and name == FALLBACK_TRANSLATE_MODEL
    return PreparedModel(name, str(folder), library, FALLBACK_NOTICE if fell_back else None, notes)


def _convert_default(order: Order) -> tuple[str, Path]:
    if is_whole(cached := _entry(order, DEFAULT_TRANSLATE_MODEL), _stamp()):
        return DEFAULT_TRANSLATE_MODEL, cached
    # The record of a refusal lets the fallback start without a network, as any cached model does.
    refusal = Path(order.cache_folder) / "default-model-refused"
    if not refusal.exists() or hub.has(DEFAULT_TRANSLATE_MODEL):
        try:
            return DEFAULT_TRANSLATE_MODEL, _convert_from_hub(order, DEFAULT_TRANSLATE_MODEL)
        except hub.RefusedError as error:
            if error.status not in (403, 404):
                raise
        refusal.touch()
    return FALLBACK_TRANSLATE_MODEL, _convert_from_hub(order, FALLBACK_TRANSLATE_MODEL)


def _convert_chosen(order: Order, model: str) -> Path:
    folder = Path(model).expanduser().resolve()
    if folder.is_dir():
        files = sorted(
            (path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.iterdir() if path.is_file()
        )
        return _convert(order, str(folder), _stamp(files), lambda: folder)
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model, re.ASCII):
        raise ModelError(
            f"{model} is not a folder. Set WORDGATE_TRANSLATE_MODEL to the folder that holds config.json, "
            f"or to a hub name such as {DEFAULT_TRANSLATE_MODEL}."
        )
    return _convert_from_hub(order, model)


def _convert_from_hub(order: Order, name: str) -> Path:
    return _convert(order, name, _stamp(), partial(hub.fetch, name))


def _convert(order: Order, name: str, stamp: str, find_source: Callable[[], Path]) -> Path:
    def build(target: Path) -> None:
        source = find_source()
        print(f"Converting {name} to {order.precision}; this happens once.", file=sys.stderr, flush=True)
        from wordgate.models.convert import convert  # seconds of imports, which a warm start skips

        convert(source, target, order.precision)

    entry = _entry(order, name)
    ensure_entry(entry, stamp, build)
    return entry


def _entry(order: Order, name: str) -> Path:
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:10]
    return Path(order.cache_folder) / "models" / f"{Path(name).name}-{order.precision}-{digest}"


def _stamp(source: object = "hub") -> str:
    return json.dumps([FORMAT_VERSION, source])
