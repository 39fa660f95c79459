"""Turn a transformers checkpoint into the folders that a worker loads. Importing this takes seconds."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

from wordgate.core.errors import REFETCH, ModelError, first_line
from wordgate.engine.causal.calibration import measure_inputs
from wordgate.engine.conversion import checkpoint_modules, write_modules
from wordgate.engine.spec import LAYOUT_FILE, SPEC_FILE, CheckpointLayout, GeneratorSpec, ModelSpec, Origin
from wordgate.engine.weights import CheckpointWeights
from wordgate.models.calibration_text import calibration_tokens
from wordgate.models.families import generator_family, titles, translator_family
from wordgate.models.families.base import Family, Seq2SeqFamily

# What transformers uses where a checkpoint says nothing.
SAMPLING_DEFAULTS = {"do_sample": False, "temperature": 1.0, "top_k": 50, "top_p": 1.0, "repetition_penalty": 1.0}
OTHER_OPTIONS = (
    "bad_words_ids begin_suppress_tokens min_p no_repeat_ngram_size num_beams suppress_tokens typical_p".split()
)
# For models with no table of positions, whose configs state no limit.
ASSUMED_CONTEXT = 8192


def describe_translator(source: Path, target: Path) -> None:
    """Write the spec, the checkpoint's layout and the tokenizer. Needs no weights."""
    try:
        config = _read_config(source)
        with torch.device("meta"):
            model = transformers.AutoModelForSeq2SeqLM.from_config(config, trust_remote_code=False)
    except Exception as error:
        raise ModelError(
            f"{source} is not an {titles(Seq2SeqFamily)} model ({first_line(error):.200}). "
            "Check WORDGATE_TRANSLATE_MODEL."
        ) from error
    family_name = translator_family(config.model_type).variant(source) or config.model_type
    family, generation = translator_family(family_name), _read_generation_config(source)
    family.write_tokenizer(source, config, target)
    # transformers unties the output layer, if need be, as it loads a translator.
    layout, sizes = _layout(family, model, tied=False), family.sizes(config)
    (k_proj,) = layout.origins["decoder.layers.0.cross_attn.k_proj"].modules
    start_token = generation.get("decoder_start_token_id", getattr(config, "decoder_start_token_id", None))
    start_token = config.pad_token_id if start_token is None else start_token
    _require_special_tokens(source, config, start_token)
    spec = ModelSpec(
        family=family_name,
        parameters=model.num_parameters(),
        token_values=sizes["decoder_layers"] * 2 * layout.shapes[f"{k_proj}.weight"][0],
        start_token=start_token,
        end_token=config.eos_token_id,
        pad_token=config.pad_token_id,
        length_penalty=generation.get("length_penalty", 1.0),
        early_stopping=generation.get("early_stopping", False),
        licence=family.licence(source),
        **sizes,
        **family.decoding(config, generation),
    )
    _write(target / SPEC_FILE, spec)
    _write(target / LAYOUT_FILE, layout)


def describe_generator(source: Path, target: Path) -> None:
    """As describe_translator, but only a model that the batched engine can run has a layout."""
    try:
        config = _read_config(source)
        if config.is_encoder_decoder:
            raise ValueError(f"{config.model_type} is an encoder-decoder")
        with torch.device("meta"):
            model = transformers.AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    except Exception as error:
        raise ModelError(
            f"{source} is not a causal language model that transformers knows ({first_line(error):.200}). "
            "Check WORDGATE_GENERATE_MODEL."
        ) from error
    family, generation = generator_family(config.model_type), _read_generation_config(source)
    text = config.get_text_config()
    tokenizer = family.write_tokenizer(source, text, target)
    stated = generation.get("eos_token_id", model.generation_config.eos_token_id)
    stated = stated if isinstance(stated, list) else [stated]
    contexts = (getattr(text, name, None) for name in ("max_position_embeddings", "max_seq_len", "seq_length"))
    spec = GeneratorSpec(
        family=config.model_type,
        parameters=model.num_parameters(),
        vocabulary=text.vocab_size,
        context=next(filter(None, contexts), ASSUMED_CONTEXT),
        end_tokens=[token for token in stated if token is not None] or [tokenizer.eos_token_id],
        defaults={name: generation.get(name, default) for name, default in SAMPLING_DEFAULTS.items()},
        unapplied=[name for name in OTHER_OPTIONS if generation.get(name) not in (None, 0, 1, [])],
        shape=family.shape(config, model),
        # A model that also reads images is left to the pipeline, but overflows as its text model does.
        half_precision=generator_family(text.model_type).half_precision,
    )
    if not all(isinstance(token, int) and 0 <= token < spec.vocabulary for token in spec.end_tokens):
        raise ModelError(f"The model in {source} names no end token. Set eos_token_id in its generation_config.json.")
    _write(target / SPEC_FILE, spec)
    if spec.shape:
        _write(target / LAYOUT_FILE, _layout(family, model, config.tie_word_embeddings))


@torch.no_grad()
def convert(source: Path, about: Path, target: Path, precision: str) -> None:
    """Write the weights of the checkpoint that `about` describes."""
    layout, loaded = CheckpointLayout.read(about), None
    # A generator may be larger than memory, so it is read a tensor at a time. A translator is loaded whole by
    # transformers, which knows the older names and formats of their checkpoints, and computes their positions.
    if any(name.startswith("encoder.") for name in layout.origins):
        model = load_translator(source)
        loaded = model.state_dict()
        for name, tensor in translator_family(model.config.model_type).computed(model).items():
            module = name.removesuffix(".bias")
            (origin,) = layout.origins.setdefault(module, Origin([module])).modules
            key = f"{origin}.weight" if module == name else f"{origin}.bias"
            layout.shapes[key], loaded[key] = list(tensor.shape), tensor.detach()
    weights = CheckpointWeights(source, layout, torch.float32, torch.device("cpu"), loaded)
    write_modules(checkpoint_modules(weights), target, precision, None if loaded else _calibrate(weights, about))


def _calibrate(weights: CheckpointWeights, about: Path) -> dict[str, torch.Tensor]:
    spec = GeneratorSpec.read(about)
    assert spec.shape
    transformers.logging.set_verbosity_error()
    tokenizer = transformers.AutoTokenizer.from_pretrained(about, trust_remote_code=False)
    return measure_inputs(spec.shape, weights, calibration_tokens(tokenizer, spec.vocabulary))


def _require_special_tokens(source: Path, config: Any, start_token: object) -> None:
    tokens = max(config.vocab_size, getattr(config, "decoder_vocab_size", None) or 0)
    for name, token in (("eos_token_id", config.eos_token_id), ("decoder_start_token_id", start_token)):
        if type(token) is not int or not 0 <= token < tokens:
            raise ModelError(f"{name} in {source} must be one token of the model's vocabulary. Mend its config.")


def _read_config(source: Path) -> Any:
    transformers.logging.set_verbosity_error()
    return transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)


def _read_generation_config(source: Path) -> dict[str, Any]:
    """The options that are set. Older checkpoints keep them in config.json."""
    path = source / "generation_config.json"
    if not path.is_file():
        path = source / "config.json"
    try:
        options = json.loads(path.read_bytes())
        # A null end token overrules config.json's, and leaves the tokenizer's.
        return {name: value for name, value in options.items() if value is not None or name == "eos_token_id"}
    except (OSError, ValueError, AttributeError) as error:
        raise ModelError(f"{path} cannot be read ({error}). {REFETCH}") from error


def _layout(family: Family, model: Any, tied: bool) -> CheckpointLayout:
    shapes = {name: list(weight.shape) for name, weight in model.state_dict().items()}
    return CheckpointLayout(family.origins(model.config), shapes, tied)


def load_translator(source: Path) -> Any:
    """transformers' own model, in fp32. Raises ModelError."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            source, dtype=torch.float32, weights_only=True, trust_remote_code=False, output_loading_info=True
        )
    except Exception as error:
        raise ModelError(f"The weights in {source} cannot be read ({error}). {REFETCH}") from error
    # transformers fills in missing weights at random, which would serve nonsense.
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"The checkpoint in {source} lacks {len(missing)} weights, such as {missing[0]}.")
    return model


def _write(path: Path, record: object) -> None:
    path.write_text(json.dumps(record, default=vars))
