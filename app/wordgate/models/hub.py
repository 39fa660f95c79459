"""Download only the files that a model needs, and tell a refusal from an outage."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from wordgate.errors import ModelError

T = TypeVar("T")

RETRY_DELAYS_S = (1, 2, 4)
TIMEOUT_S = 15
# A start that has a fallback to serve should not wait long to learn that it is offline.
QUICK_TIMEOUT_S = 3

# Of each tuple, the first file that the repository has is taken.
WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
NEEDED = {
    "m2m_100": (("sentencepiece.bpe.model",), ("vocab.json",), WEIGHTS),
    "t5": (("tokenizer.json", "spiece.model"), WEIGHTS),
}
OPTIONAL = ("generation_config.json", "tokenizer_config.json")


class RefusedError(ModelError):
    def __init__(self, name: str, filename: str, status: int) -> None:
        super().__init__(
            f"There is no folder {name}, and the model hub answered {status} for its {filename}. Check the name; "
            "set HF_TOKEN if the model is private; or copy it to a folder and set WORDGATE_TRANSLATE_MODEL to that."
        )
        self.status = status


def needed_files(config_path: Path) -> tuple[tuple[str, ...], ...]:
    try:
        family = json.loads(config_path.read_bytes())["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{config_path} is not a model's config ({error}). Check WORDGATE_TRANSLATE_MODEL.") from error
    if family not in NEEDED:
        raise ModelError(f"The model's type is {family!r}. Set WORDGATE_TRANSLATE_MODEL to an M2M100 or T5 model.")
    return NEEDED[family]


def missing_files(folder: Path) -> list[str]:
    missing = []
    for choices in needed_files(folder / "config.json"):
        found = next((folder / name for name in choices if (folder / name).is_file()), None)
        missing += (
            [name for name in _shards(found) if not (folder / name).is_file()] if found else [" or ".join(choices)]
        )
    return missing


def has(name: str) -> bool:
    """Whether the model is downloaded or on offer now. Asks once, briefly."""
    try:
        return bool(_downloaded(name) or _locate(name, "config.json", QUICK_TIMEOUT_S))
    except Exception:
        return False


def fetch(name: str) -> Path:
    """Return the model's folder in the hub's cache. Raises RefusedError for a 4xx, ModelError for an outage."""
    if folder := _downloaded(name):
        return folder
    config = _download(name, "config.json", "main")
    download = partial(_download_first, name, config.parent.name)
    for filename in OPTIONAL:
        download((filename,), required=False)
    for choices in needed_files(config):
        for shard in _shards(download(choices, required=True)):
            download((shard,), required=True)
    return config.parent


def _downloaded(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) and not missing_files(Path(config).parent) else None


def _shards(path: Path | None) -> list[str]:
    if not path or not path.name.endswith(".index.json"):
        return []
    return sorted(set(json.loads(path.read_bytes())["weight_map"].values()))


def _download_first(name: str, revision: str, choices: tuple[str, ...], required: bool) -> Path | None:
    for filename in choices:
        try:
            return _download(name, filename, revision)
        except RefusedError:
            # Some mirrors answer 403, not 404, for a file that a repository lacks.
            if required and filename == choices[-1]:
                raise
    return None


def _download(name: str, filename: str, revision: str) -> Path:
    from huggingface_hub import hf_hub_download

    size = _retry(name, filename, lambda: _locate(name, filename, TIMEOUT_S))
    print(f"Downloading {name}: {filename} ({size / 1e6:.1f} MB)", file=sys.stderr, flush=True)
    return Path(_retry(name, filename, lambda: hf_hub_download(name, filename, revision=revision)))


def _locate(name: str, filename: str, timeout_s: float) -> int:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    return get_hf_file_metadata(hf_hub_url(name, filename), timeout=timeout_s).size or 1


def _retry(name: str, filename: str, request: Callable[[], T]) -> T:
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    delays = list(RETRY_DELAYS_S)
    while True:
        try:
            return request()
        except Exception as error:
            # The library reports some refusals as a cache miss, with the real answer as the cause.
            answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
            status = answer.response.status_code if isinstance(answer, HfHubHTTPError) else None
            if status and status < 500 and status not in (408, 429):
                raise RefusedError(name, filename, status) from error
            reason = f"it answered {status}" if status else f"{type(error).__name__}: {error}"
            if not delays or isinstance(error, OfflineModeIsEnabled):
                raise ModelError(
                    f"{name} could not be downloaded from the model hub ({reason}). Check the network and the "
                    "disk and start again, or set WORDGATE_TRANSLATE_MODEL to a folder that holds the model."
                ) from error
            print(f"The model hub failed ({reason}); retrying.", file=sys.stderr, flush=True)
            time.sleep(delays.pop(0))
