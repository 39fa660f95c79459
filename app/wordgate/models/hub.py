"""Choose the files that a model needs, tell a refusal from an outage, and find damage in the hub's cache.

huggingface_hub does the downloading, with its own retries, waits and locks. A warm start never imports it.
"""

import hashlib
import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wordgate.core.cache_folder import CheckedFiles
from wordgate.core.errors import ModelError
from wordgate.core.settings import DEFAULT_TRANSLATE_MODEL, SMALL_GENERATE_MODEL, Settings
from wordgate.engine.spec import CHECKPOINT_FILES
from wordgate.models.families import generator_family, translator_family
from wordgate.models.families.base import Family

log = logging.getLogger(__name__)

# The one failure that huggingface_hub does not retry is a 5xx in place of a file's content.
TRANSFER_RETRY_DELAYS_S = (1, 2, 4)
TIMEOUT_S = 15
# A start that has something to serve should not wait long to learn that it is offline.
QUICK_TIMEOUT_S = 3


@dataclass(frozen=True)
class Role:
    """What a model is wanted for."""

    setting: str
    example: str
    family: Callable[[str], Family]  # by model type; raises ModelError


TRANSLATOR = Role("WORDGATE_TRANSLATE_MODEL", DEFAULT_TRANSLATE_MODEL, translator_family)
GENERATOR = Role("WORDGATE_GENERATE_MODEL", SMALL_GENERATE_MODEL, generator_family)


class RefusedError(ModelError):
    def __init__(self, name: str, filename: str, status: int, setting: str) -> None:
        super().__init__(
            f"There is no folder {name}, and the model hub answered {status} for its {filename}. Check the name. "
            "If the model is gated or private, ask for access on its page and set HF_TOKEN to your token. "
            f"Or copy it to a folder and set {setting} to that."
        )
        self.status = status


def has(name: str, role: Role = TRANSLATOR) -> bool:
    """Whether the model is downloaded or on offer now. Asks once, briefly."""
    return is_downloaded(name, role) or _probe(name) == 200


def is_downloaded(name: str, role: Role) -> bool:
    snapshot = _snapshot(name)
    with suppress(ModelError):
        return snapshot is not None and not missing_files(snapshot, role, weights=True)
    return False


def is_down(name: str) -> bool:
    """Whether it gives no answer at all about the model. Asks once, briefly."""
    return _probe(name) == 0


def is_begun(name: str) -> bool:
    """Whether the hub's cache has any of the model."""
    return _snapshot(name) is not None


def fetch(
    name: str, role: Role = TRANSLATOR, cache_folder: Path | None = None, weights: bool = True, optional: bool = True
) -> Path:
    """Return the model's folder in the hub's cache. Raises RefusedError for a 4xx, ModelError for an outage."""
    cache_folder = cache_folder or Settings.from_environment().cache_folder
    _mend(name, role, cache_folder)
    snapshot = _snapshot(name)
    if snapshot and not missing_files(snapshot, role, weights):
        # Another program may have left out the optional files, but they are no reason to fail with no network.
        is_complete = all((snapshot / filename).exists() for filename in _family(snapshot, role).optional_files)
        if is_complete or not optional or _probe(name) not in (200, 429):
            return snapshot
    else:
        snapshot = _download(name, role, "config.json", "main").parent
    _download_optional(name, role, snapshot, optional)
    for choices in _needed_files(snapshot, role, weights):
        for shard in _shards(_download_first(name, role, choices, snapshot)):
            _download_first(name, role, (shard,), snapshot)
    _mend(name, role, cache_folder)  # checks what has just come, so that no later start has to
    return snapshot


def missing_files(folder: Path, role: Role, weights: bool) -> list[str]:
    missing = []
    for choices in _needed_files(folder, role, weights):
        if found := _first_present(folder, choices):
            missing += [shard for shard in _shards(found) if not (folder / shard).is_file()]
        else:
            missing.append(" or ".join(choices))
    return missing


def _family(folder: Path, role: Role) -> Family:
    path = folder / "config.json"
    try:
        model_type = str(json.loads(path.read_bytes())["model_type"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is not a model's config ({error}). Check {role.setting}.") from error
    return role.family(role.family(model_type).variant(folder) or model_type)


def _needed_files(folder: Path, role: Role, weights: bool) -> tuple[tuple[str, ...], ...]:
    tokenizer_files = _family(folder, role).needed_files(folder)
    return (*tokenizer_files, CHECKPOINT_FILES) if weights else tokenizer_files


def _first_present(folder: Path, choices: tuple[str, ...]) -> Path | None:
    return next((folder / filename for filename in choices if (folder / filename).is_file()), None)


def _shards(path: Path) -> list[str]:
    if not path.name.endswith(".index.json"):
        return []
    try:
        return sorted(set(json.loads(path.read_bytes())["weight_map"].values()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is not an index of weights ({error}). Delete it and fetch it again.") from error


def _snapshot(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) else None


def _download_optional(name: str, role: Role, snapshot: Path, every: bool) -> None:
    """What comes may show the model to be of another family, which has more such files."""
    tried: set[str] = set()
    while True:
        family = _family(snapshot, role)
        wanted = [each for each in (family.optional_files if every else family.variant_files) if each not in tried]
        if not wanted:
            return
        tried.update(wanted)
        for filename in wanted:
            with suppress(RefusedError):
                _download_first(name, role, (filename,), snapshot)


def _download_first(name: str, role: Role, choices: tuple[str, ...], snapshot: Path) -> Path:
    if found := _first_present(snapshot, choices):
        return found
    for filename in choices[:-1]:
        # Some mirrors answer 403, not 404, for a file that a repository lacks.
        with suppress(RefusedError):
            return _download(name, role, filename, snapshot.name)
    return _download(name, role, choices[-1], snapshot.name)


def _download(name: str, role: Role, filename: str, revision: str, again: bool = False) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        url = hf_hub_url(name, filename, revision=revision)
        size = get_hf_file_metadata(url, timeout=TIMEOUT_S, retry_on_errors=True).size or 0
        log.info("Downloading %s: %s (%.1f MB)", name, filename, size / 1e6)
        for delay_s in TRANSFER_RETRY_DELAYS_S:
            try:
                return Path(hf_hub_download(name, filename, revision=revision, force_download=again))
            except Exception as error:
                if _status(error) < 500:
                    raise
                log.warning("The model hub answered %s; retrying.", _status(error))
                time.sleep(delay_s)
        return Path(hf_hub_download(name, filename, revision=revision, force_download=again))
    except Exception as error:
        status = _status(error)
        if 0 < status < 500 and status not in (408, 429):
            raise RefusedError(name, filename, status, role.setting) from error
        reason = f"it answered {status}" if status else f"{type(error).__name__}: {error}"
        advice = "Set HF_TOKEN, which raises its limit," if status == 429 else "Check the network and the disk"
        raise ModelError(
            f"{name} could not be downloaded from the model hub ({reason}). {advice} and start again, "
            f"or set {role.setting} to a folder that holds the model."
        ) from error


def _probe(name: str) -> int:
    """The hub's status for the model, with no retry."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=QUICK_TIMEOUT_S)
    except Exception as error:
        return _status(error)
    return 200


def _status(error: Exception) -> int:
    """0 if the hub did not answer."""
    from huggingface_hub.errors import HfHubHTTPError

    # The library reports some refusals as a cache miss, with the real answer as the cause.
    answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
    return answer.response.status_code if isinstance(answer, HfHubHTTPError) else 0


def _mend(name: str, role: Role, cache_folder: Path) -> None:
    """Download again what a full disk or a power cut left damaged. Hashes only files that are new or have changed."""
    if not (snapshot := _snapshot(name)):
        return
    repository = snapshot.parent.parent.name
    checked = CheckedFiles(cache_folder / "checked" / f"{repository}-{snapshot.name}.json")
    # Files are links to names that hash their content. A link to nothing is merely missing.
    for link in sorted(path for path in snapshot.iterdir() if path.is_symlink() and path.is_file()):
        # Only the first link names the digest. After a download through Xet, that leads on to a hash of Xet's own.
        digest = link.readlink().name
        if checked.has(link, digest):
            continue
        if not _matches(link, digest):
            log.warning("The downloaded %s of %s is damaged.", link.name, name)
            # The new copy is taken as it comes, since a mirror may name its files in a way of its own.
            _download(name, role, link.name, snapshot.name, again=True)
        checked.add({link: digest})


def _matches(path: Path, digest: str) -> bool:
    if len(digest) == 64:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest
    if len(digest) == 40:  # a small file, under its git hash or, from some mirrors, its plain one
        content = path.read_bytes()
        return any(hashlib.sha1(start + content).hexdigest() == digest for start in (b"blob %d\0" % len(content), b""))
    return True
