"""One module for each architecture. A worker imports them for their tokenizers, so none imports torch at its top."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

from wordgate.core.errors import ModelError
from wordgate.models.families.base import CausalFamily, Family, Seq2SeqFamily
from wordgate.models.families.firefox.folder import holds_firefox_model

# By the `model_type` in a checkpoint's config.json, or by what that family's `variant` returns.
# Messages list them in this order.
FAMILIES = {
    "llama": "wordgate.models.families.llama:Llama",
    "qwen2": "wordgate.models.families.qwen2:Qwen2",
    "qwen3": "wordgate.models.families.qwen3:Qwen3",
    "mistral": "wordgate.models.families.mistral:Mistral",
    "gemma3_text": "wordgate.models.families.gemma3:Gemma3",
    "hunyuan_v1_dense": "wordgate.models.families.hunyuan:Hunyuan",
    "m2m_100": "wordgate.models.families.m2m100:M2M100",
    "nllb": "wordgate.models.families.nllb:NLLB",
    "small100": "wordgate.models.families.small100:SMaLL100",
    "marian": "wordgate.models.families.marian:Marian",
    "t5": "wordgate.models.families.t5:T5",
    "firefox": "wordgate.models.families.firefox.family:Firefox",  # which has no config.json
}

F = TypeVar("F", bound=Family)


def translator_family(model_type: str) -> Seq2SeqFamily:
    if family := _registered(Seq2SeqFamily).get(model_type):
        return family
    raise ModelError(
        f"The model's type is {model_type!r}. Set WORDGATE_TRANSLATE_MODEL to an {titles(Seq2SeqFamily)} model."
    )


def generator_family(model_type: str) -> CausalFamily:
    """A type with no family of its own is left to transformers' pipeline."""
    return _registered(CausalFamily).get(model_type, CausalFamily())


def holds_translator(folder: Path) -> bool:
    """Whether it is meant as one model's folder, whole or not."""
    return (folder / "config.json").exists() or holds_firefox_model(folder)


def titles(kind: type[Family]) -> str:
    """For a message: `A, B or C`."""
    *others, last = (family.title for family in _registered(kind).values())
    return f"{', '.join(others)} or {last}" if others else last


def _registered(kind: type[F]) -> dict[str, F]:
    classes = {model_type: resolve_name(path) for model_type, path in FAMILIES.items()}
    return {model_type: family() for model_type, family in classes.items() if issubclass(family, kind)}
