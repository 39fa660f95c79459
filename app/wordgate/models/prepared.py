"""What prepare.py is asked, and what it answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wordgate.core.settings import DEFAULT_TRANSLATE_MODEL, LARGE_GENERATE_MODEL, Settings
from wordgate.engine.spec import GeneratorSpec
from wordgate.models import hub


@dataclass(frozen=True)
class PrepareRequest:
    role: hub.Role
    model: str
    engine: str
    precision: str
    kernels: str
    cache_folder: Path
    on_gpu: bool = False
    memory_bytes: int = 0  # 0 if unknown
    may_fall_back: bool = False  # whether this is the default translator, which the user did not choose
    self_contained: bool = False  # whether weights that need no converting are also put in the cache
    workers: int = 1  # on the host, each with `memory_bytes`

    @classmethod
    def for_translator(cls, settings: Settings) -> Self:
        model = settings.translate_model or DEFAULT_TRANSLATE_MODEL
        choices = "batched", settings.translate_precision, settings.kernels
        return cls(hub.TRANSLATOR, model, *choices, settings.cache_folder, may_fall_back=not settings.translate_model)

    @classmethod
    def for_generator(cls, settings: Settings, on_gpu: bool = False, memory_bytes: int = 0, workers: int = 1) -> Self:
        """A start takes `settings` from default_generator.py, which may name a smaller default."""
        model = settings.generate_model or LARGE_GENERATE_MODEL
        choices = settings.generate_engine, settings.precision, settings.kernels
        return cls(hub.GENERATOR, model, *choices, settings.cache_folder, on_gpu, memory_bytes, workers=workers)


@dataclass(frozen=True)
class PreparedModel:
    name: str
    about_folder: Path  # the spec, the checkpoint's layout and the tokenizer
    weights_folder: Path  # converted, or for a generator in floats the checkpoint itself
    engine: str
    precision: str
    library: Path | None  # the native kernels
    notes: list[str]
    fallback_notice: str | None = None


@dataclass(frozen=True)
class ModelSize:
    name: str
    engine: str
    precision: str
    parameters: int
    token_bytes: int  # of keys and values; 0 where transformers keeps them
    is_prepared: bool
    fallback_notice: str | None = None
    batched_spec: GeneratorSpec | None = None  # of a generator on the batched engine


@dataclass(frozen=True)
class TranslatorDescription:
    name: str
    targets: dict[str, frozenset[str]]  # by source language
    parameters: int
    licence: str | None  # None if unknown
    is_prepared: bool
    failure: str | None = None  # why it is already known that it cannot load
    fallback_notice: str | None = None
