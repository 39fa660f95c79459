"""What a family says about its architecture. A `config`, `model` or `tokenizer` here is transformers' own."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordgate.core.errors import ModelError
from wordgate.engine.spec import DecoderShape, Origin
from wordgate.models.model_card import CARD_FILE, ModelCard
from wordgate.models.tokenizers import Tokenizer

if TYPE_CHECKING:
    from torch import Tensor


class Family:
    title: str  # what messages call it
    # Of each tuple, the first file that the repository has is taken.
    tokenizer_files: tuple[tuple[str, ...], ...]
    optional_files: tuple[str, ...] = ("generation_config.json", "tokenizer_config.json")
    variant_files: tuple[str, ...] = ()  # the optional files that decide which others are needed

    def variant(self, folder: Path) -> str | None:
        """The key in FAMILIES of another family with the same `model_type`, if the checkpoint is of that one."""
        return None

    def needed_files(self, folder: Path) -> tuple[tuple[str, ...], ...]:
        """`tokenizer_files`, and any that this checkpoint's options call for."""
        return self.tokenizer_files

    def origins(self, config: Any) -> dict[str, Origin]:
        """Where the checkpoint keeps each module that engine/weights.py names."""
        raise NotImplementedError


class Seq2SeqFamily(Family):
    """A translator, for engine/seq2seq."""

    tokenizer: type[Tokenizer]  # reads what `write_tokenizer` wrote
    optional_files: tuple[str, ...] = (*Family.optional_files, CARD_FILE)

    def sizes(self, config: Any) -> dict[str, Any]:
        """The fields of ModelSpec from `encoder_layers` to `max_positions`, and any that say how its layers differ."""
        raise NotImplementedError

    def decoding(self, config: Any, generation: dict[str, Any]) -> dict[str, Any]:
        """Any more fields of ModelSpec that come from the checkpoint's generation options."""
        return {}

    def licence(self, source: Path) -> str | None:
        return ModelCard(source).licence

    def write_tokenizer(self, source: Path, config: Any, target: Path) -> None:
        """With the language tags or prompts."""
        raise NotImplementedError

    def computed(self, model: Any) -> dict[str, "Tensor"]:
        """The weights of modules that `origins` cannot name, by the engine's names; or a bias, as `MODULE.bias`."""
        return {}


class CausalFamily(Family):
    """A generator. By itself, this is any causal model that transformers knows."""

    tokenizer_files: tuple[tuple[str, ...], ...] = (("tokenizer.json", "tokenizer.model", "vocab.json"),)
    optional_files: tuple[str, ...] = (
        *Family.optional_files,
        "chat_template.jinja",
        "additional_chat_templates/tool_use.jinja",
        "special_tokens_map.json",
        "added_tokens.json",
        "merges.txt",
    )
    half_precision = "fp16"  # as in GeneratorSpec

    def shape(self, config: Any, model: Any) -> DecoderShape | None:
        """None unless engine/causal has this checkpoint's maths. `model` has no weights."""
        return None

    def tokenizer_options(self, config: Any) -> dict[str, Any]:
        """For AutoTokenizer."""
        return {}

    def write_tokenizer(self, source: Path, config: Any, target: Path) -> Any:
        """With the chat template, which makes the prompt. Returns the tokenizer."""
        from transformers import AutoTokenizer

        with reading_tokenizer(source):
            tokenizer: Any = AutoTokenizer.from_pretrained(
                source, trust_remote_code=False, **self.tokenizer_options(config)
            )
            tokens = tokenizer.backend_tokenizer.get_vocab_size(with_added_tokens=False)
        require_tokens_fit(source, tokens, config)
        if isinstance(tokenizer.chat_template, dict):
            kept = {name: text for name, text in tokenizer.chat_template.items() if name in ("default", "tool_use")}
            tokenizer.chat_template = kept or None
        # As files, named templates would make a folder, and an entry of the cache has none.
        tokenizer.save_pretrained(target, save_jinja_files=not isinstance(tokenizer.chat_template, dict))
        return tokenizer


def each_layer(stack: str, prefix: str, count: int, layer: Mapping[str, Origin]) -> dict[str, Origin]:
    """One layer's origins, repeated for a stack whose layers the checkpoint numbers under `prefix`."""
    origins = {}
    for index in range(count):
        for name, origin in layer.items():
            modules = [f"{prefix}.{index}.{module}" for module in origin.modules]
            origins[f"{stack}.layers.{index}.{name}"] = replace(origin, modules=modules)
    return origins


@contextmanager
def reading_tokenizer(source: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ModelError(f"The tokenizer in {source} cannot be read ({error}). Fetch its files again.") from error


def require_tokens_fit(source: Path, tokens: int, config: Any) -> None:
    if tokens > config.vocab_size:
        raise ModelError(f"The tokenizer in {source} has more tokens than the model. Use the model's own files.")
