"""Small, seeded checkpoints of the other generator families, with configs and tokenizers in their makers' forms."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tests.support.tiny_models import randomize, train_pieces

SIZES = {
    "vocab_size": 512,  # past every tokenizer's here
    "hidden_size": 64,
    "intermediate_size": 100,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 400,
    "pad_token_id": 0,
}
END_TOKENS = [2, 1]
WINDOW = 21  # so that it starts inside a block, and is shorter than a piece of a prompt
UPPER_WINDOW = {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 1}
CONFIGS = {
    "qwen2": UPPER_WINDOW
    | {"rope_theta": 1e6, "rope_scaling": {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 100}},
    # Real configs state a window that they do not use.
    "qwen3": UPPER_WINDOW | {"use_sliding_window": False, "head_dim": 32, "tie_word_embeddings": True},
    "mistral": {"sliding_window": WINDOW, "head_dim": 32},
    "gemma3_text": {
        "num_key_value_heads": 1,
        "head_dim": 32,
        "query_pre_attn_scalar": 48,
        "sliding_window": WINDOW,
        "sliding_window_pattern": 2,
        "rope_local_base_freq": 1e4,
        "rope_theta": 1e6,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
    },
    "hunyuan_v1_dense": {
        "head_dim": 32,
        "rope_theta": 1e4,
        "rope_scaling": {"type": "dynamic", "alpha": 1000.0, "factor": 1.0, "beta_fast": 32, "mscale": 1.0},
        "tie_word_embeddings": True,
    },
}
CONTROL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = "{% for m in messages %}{{ m.role + '\n' + m.content + eos_token }}{% endfor %}assistant\n"


def write_generator(folder, model_type, **changes):
    write_config(folder, model_type, **changes)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(folder))
    randomize(model, 0.2)
    if model_type == "gemma3_text":
        for name, weight in model.named_parameters():
            weight.data -= float("norm" in name)
        model.model.embed_tokens.weight.data /= 8  # or, once scaled, a token would only predict itself
    model.save_pretrained(folder)
    return write_config(folder, model_type, **changes)  # transformers has rewritten it in its own form


def write_config(folder, model_type, **changes):
    """Everything but the weights."""
    _write(folder / "config.json", {"model_type": model_type} | SIZES | CONFIGS[model_type] | changes)
    _write(folder / "generation_config.json", {"eos_token_id": END_TOKENS})
    about = TOKENIZERS[model_type](folder)
    _write(folder / "tokenizer_config.json", about | {"chat_template": TEMPLATE})
    return folder


def byte_vocabulary():
    return {piece: token for token, piece in enumerate([*CONTROL_TOKENS, *sorted(pre_tokenizers.ByteLevel.alphabet())])}


def _vocabulary_and_merges(folder):
    vocabulary = byte_vocabulary()
    _write(folder / "vocab.json", vocabulary | {"th": len(vocabulary)})
    (folder / "merges.txt").write_text("#version: 0.2\nt h\n")
    return {"tokenizer_class": "Qwen2Tokenizer", "eos_token": "<|im_end|>"}


def _tokenizer_json(folder):
    tokenizer = Tokenizer(models.BPE(byte_vocabulary(), []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(CONTROL_TOKENS)
    tokenizer.save(str(folder / "tokenizer.json"))
    return {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>"}


def _sentencepiece(folder):
    proto, _ = train_pieces(vocab_size=500, model_type="bpe", byte_fallback=True)
    (folder / "tokenizer.model").write_bytes(proto)
    return {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}


def _gemma_tokenizer(folder):
    """Like Gemma 3 1B's, it has a token for images that the model has no row for."""
    pieces = ["<pad>", "<eos>", "<end_of_turn>", "<bos>", "<unk>", "<mask>", "▁", *(f"<0x{i:02X}>" for i in range(256))]
    pieces += [chr(0x100 + i) for i in range(SIZES["vocab_size"] - len(pieces))]
    tokenizer = transformers.GemmaTokenizer({piece: token for token, piece in enumerate(pieces)}, [])
    tokenizer.add_tokens(["<end_of_turn>", "<image_soft_token>"], special_tokens=True)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    return {"tokenizer_class": "GemmaTokenizer", "add_bos_token": True}


TOKENIZERS = {
    "qwen2": _vocabulary_and_merges,
    "qwen3": _vocabulary_and_merges,
    "mistral": _sentencepiece,
    "gemma3_text": _gemma_tokenizer,
    "hunyuan_v1_dense": _tokenizer_json,
}


def _write(path, fields):
    path.write_text(json.dumps(fields))
