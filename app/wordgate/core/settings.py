"""Every WORDGATE_ setting: its default, its meaning and its check. docs/settings.md is made from these."""

import difflib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any, Self

from wordgate.core import setting_parsers as parse
from wordgate.core.errors import SettingsError

PREFIX = "WORDGATE_"
INTEGER_PRECISIONS = {"int8": 8, "int5": 5, "int4": 4}  # and their bits; these run on a CPU
ROLES = ("translate", "generate")
DEFAULT_TRANSLATE_MODEL = "facebook/m2m100_418M"
FALLBACK_TRANSLATE_MODEL = "google-t5/t5-small"
FIREFOX_REGISTRY = "https://storage.googleapis.com/moz-fx-translations-data--303e-prod-translations-data/db/models.json"
GENERATOR_ENTRY = "generate"  # in the list of translators
SMALL_GENERATE_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
LARGE_GENERATE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def _setting(
    default: object, parser: Callable[[str], object], meaning: str, shown: str | None = None, secret: bool = False
) -> Any:
    about = {"parse": parser, "meaning": meaning, "shown": shown or f"`{default}`"}
    return field(default=default, repr=not secret, metadata=about)


@dataclass(frozen=True)
class Settings:
    bind: str = _setting("127.0.0.1:8888", parse.address, "Address to listen on: `HOST:PORT` or `unix:PATH`.")
    workers: int | None = _setting(
        None,
        parse.count,
        "Worker processes. They share the weights on the native kernels, but few with large batches beat many.",
        "one per 8 cores",
    )
    threads: int | None = _setting(
        None,
        parse.count,
        "Compute threads in each worker. More threads than free cores is much slower.",
        "cores ÷ workers",
    )
    instances: int = _setting(
        1, parse.count, "Instances that share this host's cores and memory; `make stack` sets it."
    )
    translate_model: str | None = _setting(
        None,
        str,
        "Comma-separated [translators](routing.md): hub names, folders, folders of those, or `generate`. Or `none`.",
        f"`{DEFAULT_TRANSLATE_MODEL}`",
    )
    translate_memory_mb: int | None = _setting(
        None,
        parse.count,
        "Memory of a worker's translators, past which idle ones are unloaded.",
        "half the worker's share",
    )
    languages: tuple[str, ...] = _setting(
        (),
        parse.languages,
        "Comma-separated languages. The best free model for each direction among them goes ahead of `TRANSLATE_MODEL`.",
        "none",
    )
    firefox_registry: str = _setting(
        FIREFOX_REGISTRY,
        parse.url_or_none,
        "The URL of the list of Firefox's models, which `LANGUAGES` chooses from, or `none`.",
        "Mozilla's",
        secret=True,  # a refused URL may hold a password
    )
    generate_model: str | None = _setting(
        None,
        parse.model_or_url,
        "Hub name or folder of a Llama or other causal language model, the URL of a remote engine, or `none`.",
        f"`{LARGE_GENERATE_MODEL}` where it fits, and otherwise `{SMALL_GENERATE_MODEL}`",
        secret=True,  # a refused URL may hold a password
    )
    remote_model: str | None = _setting(None, str, "The model to ask a remote engine for.", "the first that it lists")
    remote_api_key: str | None = _setting(None, parse.key, "The key that a remote engine needs.", "none", secret=True)
    generate_device: str = _setting(
        "auto", parse.device, "`cpu`, `cuda` or `cuda:N`. `auto` takes the first GPU that works, and otherwise the CPU."
    )
    generate_engine: str = _setting(
        "auto",
        partial(parse.choice, ("auto", "batched", "pipeline")),
        "`batched` or `pipeline`. `auto` is `batched` where that runs the model and [passes its check](gpu.md).",
    )
    precision: str = _setting(
        "auto",
        partial(parse.choice, ("auto", *INTEGER_PRECISIONS, "fp16", "bf16", "fp32")),
        "`auto` is int8 on a CPU, and on a GPU fp16, or bf16 for Gemma. `int8` and `fp32` apply to both models, "
        "and [`int5`, `int4`](generation.md#fewer-bits), `fp16` and `bf16` to the generator.",
    )
    kernels: str = _setting(
        "auto",
        partial(parse.choice, ("auto", "native", "onednn", "portable")),
        "The int8 route: `auto` takes the first that works of `native`, `onednn` and `portable`.",
    )
    cache_dir: Path | None = _setting(
        None, Path, "Where converted models and compiled kernels are kept.", "`~/.cache/wordgate`"
    )
    cache_mb: int = _setting(
        100,
        partial(parse.whole_number, 0),
        "An instance's cache of sentences, and of hosted models' responses; 0 turns both off.",
    )
    detect_languages: tuple[str, ...] = _setting(
        (), parse.names, "Comma-separated languages that detection chooses among.", "all"
    )
    max_batch_tokens: int = _setting(
        12288,
        partial(parse.whole_number, 4096),
        "Token budget of a worker's running sentences. More can raise throughput; it costs memory and latency.",
    )
    kv_cache_mb: int | None = _setting(
        None,
        parse.count,
        "The batched generator's KV cache in each worker. It bounds the context and the streams that run at once.",
        "[by device](generation.md#the-kv-cache)",
    )
    max_streams: int = _setting(
        64,
        parse.count,
        "Generations that a worker's batched engine runs at once; the rest wait. Also the most answers to a request.",
    )
    max_queue_translate_tokens: int = _setting(
        16_384, parse.count, "Translation work that a worker holds before it answers 503, however fast it is."
    )
    max_queue_generate_tokens: int = _setting(65_536, parse.count, "The same for generation.")
    max_wait_s: int = _setting(
        30,
        parse.count,
        "Longest wait for a model, predicted from its measured rate, at which a request is still taken.",
    )
    deadline_s: int = _setting(
        1800, parse.count, "Seconds that a request may take, and that a stop waits. Change Nginx's time-out with it."
    )
    idle_timeout_s: int = _setting(
        60, parse.count, "Seconds that a caller may stall in sending a body or reading an answer."
    )
    stuck_after_s: int = _setting(
        120,
        parse.count,
        "Seconds that one step of a model may take before its worker, or its hosted copy, is restarted.",
    )
    max_body_bytes: int = _setting(2 << 20, parse.count, "Largest request body. Change Nginx's limit with it.")
    max_file_bytes: int = _setting(
        20 << 20, parse.count, "Largest upload to `/translate/file` or `/jobs`. Change Nginx's limit with it."
    )
    max_unpacked_bytes: int = _setting(
        100 << 20, parse.count, "Most that an archive such as docx, or a PDF's pictures, may unpack to."
    )
    max_characters: int = _setting(200_000, parse.count, "Most characters to translate in a request.")
    max_items: int = _setting(5000, parse.count, "Most strings in a `src_text` list, and most messages in a chat.")
    max_nesting: int = _setting(64, parse.count, "Most levels of lists and objects in a JSON body.")
    max_prompt_tokens: int | None = _setting(
        None, parse.count, "Longest prompt for a built-in generator.", "the context"
    )
    max_new_tokens: int | None = _setting(None, parse.count, "Longest generated answer.", "the context")
    data_dir: Path | None = _setting(
        None,
        parse.folder,
        "Where the [store](store.md)'s SQLite file is made, on first use.",
        "`~/.local/share/wordgate`",
    )
    database_url: str | None = _setting(
        None,
        parse.database_url,
        "A PostgreSQL database for the store, which several hosts can share.",
        "none",
        secret=True,
    )
    max_memories: int = _setting(1000, parse.count, "Most memories of an owner, and most glossaries.")
    max_memory_entries: int = _setting(5_000_000, parse.count, "Most entries in all of an owner's memories.")
    max_import_bytes: int = _setting(1 << 30, parse.count, "Largest TMX file to import. Change Nginx's limit with it.")
    max_jobs: int = _setting(1000, parse.count, "Most jobs of an owner, finished ones included.")
    max_jobs_mb: int = _setting(1000, parse.count, "Most that the files uploaded for an owner's jobs may take.")
    max_job_characters: int = _setting(4_000_000, parse.count, "Most characters to translate in a job.")
    job_keep_s: int = _setting(7 * 24 * 3600, parse.count, "Seconds for which a finished job is kept.")
    job_lease_s: int = _setting(
        15, parse.count, "Seconds without a sign of a job's worker, after which another takes it."
    )
    model_repository: Path | None = _setting(None, parse.folder, "A folder of Triton models to host.", "none")
    model_store: Path | None = _setting(None, parse.folder, "A folder of TorchServe archives to host.", "none")
    model_python: str | None = _setting(
        None, os.path.expanduser, "The interpreter that runs hosted models: Python 3.8 or later.", "Wordgate's own"
    )
    model_control: bool = _setting(False, parse.switch, "Let callers load and unload hosted models by name.", "`false`")
    grpc_bind: str = _setting(
        "127.0.0.1:8001", parse.address_or_none, "gRPC's address when a repository is set, or `none`."
    )
    max_tensor_bytes: int = _setting(
        128 << 20, parse.count, "Largest request to a hosted model, over HTTP or gRPC. Change Nginx's limit with it."
    )
    max_model_queue_mb: int = _setting(
        512,
        parse.count,
        "Requests that wait for one hosted model before it answers 503. Each counts as at least 128 kB.",
    )
    api_keys: tuple[str, ...] = _setting(
        (),
        parse.keys,
        "Comma-separated keys, one of which every route but the health checks then needs.",
        "none",
        secret=True,
    )
    owner_keys: tuple[tuple[str, str], ...] = _setting(
        (),
        parse.owner_keys,
        "More keys, as comma-separated `OWNER:KEY`. Keys of one [owner](store.md#owners) share what is stored.",
        "none",
        secret=True,
    )
    shared_owners: tuple[str, ...] = _setting(
        (), parse.names, "Comma-separated owners whose memories and glossaries every key may read and use.", "none"
    )
    open_paths: tuple[str, ...] = _setting((), parse.paths, "More paths that need no key, such as `/metrics`.", "none")
    cors_origins: tuple[str, ...] = _setting(
        (), parse.origins, "Comma-separated origins whose web pages may call the server, or `*`.", "none"
    )
    rate_limit: int = _setting(
        0,
        partial(parse.whole_number, 0),
        "Requests a minute for each key or, without keys, each address; 0 turns it off.",
    )
    trusted_proxies: tuple[str, ...] = _setting(
        (), parse.proxies, "Addresses, networks or `unix`, from which `X-Forwarded-For` is believed.", "none"
    )
    log_format: str = _setting(
        "text", partial(parse.choice, ("text", "json")), "`text`, or `json` for one object a line."
    )
    log_text: bool = _setting(False, parse.switch, "Add each request's text and answer to its log line.", "`false`")

    def __post_init__(self) -> None:
        named = tuple(key for _, key in self.owner_keys if key not in self.api_keys)
        object.__setattr__(self, "api_keys", (*self.api_keys, *named))

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        """Raises SettingsError for a bad value. An empty value counts as unset."""
        known = {PREFIX + setting.name.upper(): setting for setting in fields(cls)}
        values = {}
        for name, text in environment.items():
            if name in known and text.strip():
                try:
                    values[known[name].name] = known[name].metadata["parse"](text.strip())
                except ValueError as error:
                    shown = repr(text) if known[name].repr else "not valid"
                    raise SettingsError(f"{name} is {shown}; it must be {error}.") from None
        return cls(**values)

    @property
    def models(self) -> tuple[str, ...]:
        """The roles that are to be served."""
        chosen = zip(ROLES, (self.translate_model, self.generate_model), strict=True)
        return tuple(role for role, model in chosen if (model or "").lower() != "none")

    @property
    def translator_entries(self) -> tuple[str, ...]:
        """One folder's name may hold a comma."""
        text = self.translate_model or ""
        return (text,) if os.path.isdir(os.path.expanduser(text)) else parse.names(text)

    @property
    def hosts_models(self) -> bool:
        return bool(self.model_repository or self.model_store)

    @property
    def serves_grpc(self) -> bool:
        return bool(self.model_repository) and self.grpc_bind != "none"

    @property
    def generates_remotely(self) -> bool:
        return parse.is_url(self.generate_model or "")

    def translator_budget_bytes(self, share_bytes: int) -> int:
        """Of a worker whose share of the memory is that."""
        return self.translate_memory_mb * 1_000_000 if self.translate_memory_mb else share_bytes // 2

    def trusts(self, address: str) -> bool:
        if address == "unix" or not self.trusted_proxies:
            return address in self.trusted_proxies
        found = ip_address(address)
        found = getattr(found, "ipv4_mapped", None) or found
        return any(found in ip_network(proxy) for proxy in self.trusted_proxies if proxy != "unix")

    @property
    def translate_precision(self) -> str:
        return "fp32" if self.precision == "fp32" else "int8"

    @property
    def cache_folder(self) -> Path:
        base = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        return (self.cache_dir or base / "wordgate").expanduser().absolute()

    @property
    def data_folder(self) -> Path:
        base = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
        return Path(os.path.expanduser(self.data_dir or base / "wordgate")).absolute()

    @property
    def for_jobs(self) -> Self:
        """With a job's limits in place of a request's."""
        characters = max(self.max_characters, self.max_job_characters)
        return replace(self, max_characters=characters, max_body_bytes=max(self.max_body_bytes, self.max_file_bytes))


def unknown_settings(environment: Mapping[str, str] = os.environ) -> list[str]:
    """A warning for each likely typo. Not an error: Kubernetes sets WORDGATE_PORT for a service of that name."""
    known = [setting.name.upper() for setting in fields(Settings)]
    warnings = []
    for name in sorted(environment):
        if name.startswith(PREFIX) and name.removeprefix(PREFIX) not in known:
            nearest = difflib.get_close_matches(name.removeprefix(PREFIX), known, 1)
            hint = f" Did you mean {PREFIX}{nearest[0]}?" if nearest else ""
            warnings.append(f"{name} is not a setting and has no effect.{hint}")
    return warnings
