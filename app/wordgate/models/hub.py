"""Download only the files that a model needs, and tell a refusal from an outage."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from wordgate.engine.spec import CHECKPOINT_FILES
from wordgate.errors import ModelError
from wordgate.models.hub_cache import damaged_files
from wordgate.settings import DEFAULT_CPU_GENERATE_MODEL, DEFAULT_TRANSLATE_MODEL

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_DELAYS_S = (1, 2, 4)
TIMEOUT_S = 15
# A start that has a fallback to serve should not wait long to learn that it is offline.
QUICK_TIMEOUT_S = 3

_checked: set[Path] = set()

_TRANSLATORS = {
    "m2m_100": (("sentencepiece.bpe.model",), ("vocab.json",), CHECKPOINT_FILES),
    "t5": (("tokenizer.json", "spiece.model"), CHECKPOINT_FILES),
}
_TOKENIZER = ("tokenizer.json", "tokenizer.model", "vocab.json")
_CONFIGS = ("generation_config.json", "tokenizer_config.json")


@dataclass(frozen=True)
class Files:
    """What to take from a model's repository, beside config.json."""

    setting: str
    example: str
    # By model type. Of each tuple, the first file that the repository has is taken.
    needed: Callable[[str], tuple[tuple[str, ...], ...]]
    optional: tuple[str, ...]


def _translator_files(family: str) -> tuple[tuple[str, ...], ...]:
    if family not in _TRANSLATORS:
        raise ModelError(f"The model's type is {family!r}. Set WORDGATE_TRANSLATE_MODEL to an M2M100 or T5 model.")
    return _TRANSLATORS[family]


TRANSLATOR = Files("WORDGATE_TRANSLATE_MODEL", DEFAULT_TRANSLATE_MODEL, _translator_files, _CONFIGS)
GENERATOR = Files(
    "WORDGATE_GENERATE_MODEL",
    DEFAULT_CPU_GENERATE_MODEL,
    lambda _: (_TOKENIZER, CHECKPOINT_FILES),
    (*_CONFIGS, "chat_template.jinja", "special_tokens_map.json", "added_tokens.json", "merges.txt"),
)
GENERATOR_WEIGHTS = replace(GENERATOR, optional=())
GENERATOR_WITHOUT_WEIGHTS = replace(GENERATOR, needed=lambda _: (_TOKENIZER,))


class RefusedError(ModelError):
    def __init__(self, name: str, filename: str, status: int, setting: str) -> None:
        super().__init__(
            f"There is no folder {name}, and the model hub answered {status} for its {filename}. Check the name. "
            "If the model is gated or private, ask for access on its page and set HF_TOKEN to your token. "
            f"Or copy it to a folder and set {setting} to that."
        )
        self.status = status


def require_files(folder: Path, files: Files = TRANSLATOR) -> None:
    if missing := _missing_files(folder, files):
        raise ModelError(f"{folder} lacks {'; '.join(missing)}. Copy the whole model there.")


def has(name: str) -> bool:
    """Whether the translation model is downloaded or on offer now. Asks once, briefly."""
    try:
        return bool(_downloaded(name, TRANSLATOR) or _locate(name, "config.json", QUICK_TIMEOUT_S))
    except Exception:
        return False


def fetch(name: str, files: Files = TRANSLATOR) -> Path:
    """Return the model's folder in the hub's cache. Raises RefusedError for a 4xx, ModelError for an outage."""
    _repair(name, files.setting)
    if folder := _downloaded(name, files):
        _complete(name, folder, files)
        return folder
    config = _download(name, "config.json", "main", files.setting)
    download = partial(_download_first, partial(_download, name, revision=config.parent.name, setting=files.setting))
    for filename in files.optional:
        download((filename,), required=False)
    for choices in _needed_files(config, files):
        for shard in _shards(download(choices, required=True)):
            download((shard,), required=True)
    return config.parent


def _complete(name: str, snapshot: Path, files: Files) -> None:
    """Another program may have downloaded only some of the files. Asks briefly, since there may be no network."""
    from huggingface_hub.errors import HfHubHTTPError

    for filename in (filename for filename in files.optional if not (snapshot / filename).exists()):
        try:
            _locate(name, filename, QUICK_TIMEOUT_S)
        except HfHubHTTPError:
            continue
        except Exception:
            return
        with suppress(RefusedError):
            _download(name, filename, snapshot.name, files.setting)


def _repair(name: str, setting: str) -> None:
    """Download again whatever an earlier run, a full disk or a power cut left damaged."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(config := try_to_load_from_cache(name, "config.json"), str):
        return
    snapshot = Path(config).parent
    for path in damaged_files(snapshot, _checked):
        log.warning("The downloaded %s of %s is damaged.", path.name, name)
        _download(name, path.name, snapshot.name, setting, again=True)
    _checked.update(snapshot.iterdir())


def _needed_files(config_path: Path, files: Files) -> tuple[tuple[str, ...], ...]:
    try:
        family = json.loads(config_path.read_bytes())["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{config_path} is not a model's config ({error}). Check {files.setting}.") from error
    return files.needed(family)


def _missing_files(folder: Path, files: Files) -> list[str]:
    missing = []
    for choices in _needed_files(folder / "config.json", files):
        found = next((folder / name for name in choices if (folder / name).is_file()), None)
        missing += (
            [name for name in _shards(found) if not (folder / name).is_file()] if found else [" or ".join(choices)]
        )
    return missing


def _downloaded(name: str, files: Files) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) and not _missing_files(Path(config).parent, files) else None


def _shards(path: Path | None) -> list[str]:
    if not path or not path.name.endswith(".index.json"):
        return []
    try:
        return sorted(set(json.loads(path.read_bytes())["weight_map"].values()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is not an index of weights ({error}). Delete it and fetch it again.") from error


def _download_first(download: Callable[[str], Path], choices: tuple[str, ...], required: bool) -> Path | None:
    for filename in choices:
        try:
            return download(filename)
        except RefusedError:
            # Some mirrors answer 403, not 404, for a file that a repository lacks.
            if required and filename == choices[-1]:
                raise
    return None


def _download(name: str, filename: str, revision: str, setting: str, again: bool = False) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, filename, revision=revision)
    if isinstance(cached, str) and revision != "main" and not again:
        return Path(cached)
    size = _retry(name, filename, setting, lambda: _locate(name, filename, TIMEOUT_S))
    log.info("Downloading %s: %s (%.1f MB)", name, filename, size / 1e6)
    download = partial(hf_hub_download, name, filename, revision=revision, force_download=again)
    path = Path(_retry(name, filename, setting, download))
    _checked.add(path)
    return path


def _locate(name: str, filename: str, timeout_s: float) -> int:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    return get_hf_file_metadata(hf_hub_url(name, filename), timeout=timeout_s).size or 1


def _retry(name: str, filename: str, setting: str, request: Callable[[], T]) -> T:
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
                raise RefusedError(name, filename, status, setting) from error
            reason = f"it answered {status}" if status else f"{type(error).__name__}: {error}"
            if not delays or isinstance(error, OfflineModeIsEnabled):
                raise ModelError(
                    f"{name} could not be downloaded from the model hub ({reason}). Check the network and the "
                    f"disk and start again, or set {setting} to a folder that holds the model."
                ) from error
            log.warning("The model hub failed (%s); retrying.", reason)
            time.sleep(delays.pop(0))
