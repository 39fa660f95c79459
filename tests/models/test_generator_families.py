"""What is particular to each generator family. tests/engine/test_llama.py compares their maths with transformers'."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from loadtest.perplexity import load_rounded
from tests.support.helpers import App, user
from tests.support.tiny_generators import CONFIGS, END_TOKENS, byte_vocabulary, write_config, write_generator
from wordgate.engine.paging import Chunk
from wordgate.engine.spec import GeneratorSpec
from wordgate.models.convert import describe_generator

LONGROPE = {"type": "longrope", "factor": 2.0, "original_max_position_embeddings": 200}
LONGROPE |= {"short_factor": [1.0] * 16, "long_factor": [2.0] * 16}


def described(folder):
    (about := folder / "about").mkdir()
    describe_generator(folder, about)
    return GeneratorSpec.read(about)


@pytest.mark.parametrize("model_type", CONFIGS)
def test_a_chat_through_the_app_is_transformers_own(tmp_path, model_type):
    folder, chat = write_generator(tmp_path, model_type), user("Is this chat longer than the window of the model? 是")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    # Stray bytes are each decoded in their own way, so the answer is steered to letters and to the padding.
    texts = {token: tokenizer.decode([token]) for token in range(3, 512)}
    bias = {token: 100.0 for token, text in texts.items() if text.isalpha() or token == 511}
    theirs = transformers.AutoModelForCausalLM.from_pretrained(folder)
    options = {"max_new_tokens": 12, "sequence_bias": [[[token], value] for token, value in bias.items()]}
    expected = tokenizer.decode(theirs.generate(torch.tensor([prompt]), **options)[0, len(prompt) :])

    with App(translate_model="none", generate_model=str(folder), precision="fp32") as app:
        assert app.client.get("/health/ready").json["models"]["generate"]["engine"] == "batched"

        def ask(bias):
            body = {"messages": chat, "max_tokens": 12, "temperature": 0, "logit_bias": bias}
            response = app.client.post("/v1/chat/completions", json=body)
            assert response.status_code == 200, response.text
            (choice,) = response.json["choices"]
            return choice["message"]["content"], choice["finish_reason"]

        assert ask(bias) == (expected, "length")
        assert ask({511: 100}) == (texts[511] * 12, "length")
        assert [ask({token: 100})[1] for token in END_TOKENS] == ["stop", "stop"]


def test_a_token_that_only_the_tokenizer_has_is_refused(tmp_path):
    with App(translate_model="none", generate_model=str(write_generator(tmp_path, "gemma3_text"))) as app:
        response = app.client.post("/generate", json={"prompt": "a <image_soft_token>"})
        assert (response.status_code, "512" in response.text) == (400, True), response.text
        assert app.generate(user("a <image_soft_token>"), max_new_tokens=2)["usage"]


@pytest.mark.parametrize(
    ("model_type", "changes"),
    [
        ("gemma3_text", {"attn_logit_softcapping": 50.0}),
        ("gemma3_text", {"final_logit_softcapping": 30.0}),
        ("gemma3_text", {"use_bidirectional_attention": True}),
        ("gemma3_text", {"hidden_activation": "relu2"}),
        ("gemma3_text", {"rope_scaling": LONGROPE | {"rope_type": "longrope"}}),
        ("gemma3_text", {"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": True}}),
        ("qwen2", {"is_causal": False}),
        ("qwen2", {"partial_rotary_factor": 0.5}),
        ("qwen2", {"num_key_value_heads": 3}),
        ("qwen3", {"rope_scaling": LONGROPE}),
        ("qwen3", {"quantization_config": {"quant_method": "fp8"}}),
        ("mistral", {"per_layer_config": {"1": {"sliding_window": 50}}}),
        ("mistral", {"layer_types": ["full_attention", "sliding_attention"]}),
        ("mistral", {"sliding_window": -1}),
        ("hunyuan_v1_dense", {"hidden_act": "relu2"}),
    ],
)
def test_maths_that_the_engine_lacks_is_left_to_the_pipeline(tmp_path, model_type, changes):
    assert described(write_config(tmp_path, model_type, **changes)).shape is None


def test_gemma_gets_bf16_even_inside_a_model_that_reads_images(tmp_path_factory):
    qwen, gemma, whole = (
        write_config(tmp_path_factory.mktemp("model"), name) for name in ("qwen3", "gemma3_text", "gemma3_text")
    )
    text = json.loads((whole / "config.json").read_text())
    config = {"model_type": "gemma3", "text_config": text, "vision_config": {"num_hidden_layers": 1}}
    (whole / "config.json").write_text(json.dumps(config))
    found = [(spec.half_precision, bool(spec.shape)) for spec in map(described, (qwen, gemma, whole))]
    assert found == [("fp16", True), ("bf16", True), ("bf16", False)]


@pytest.mark.each_route
def test_gemma_in_int8_holds_activations_that_overflow_fp16(tmp_path):
    path = write_generator(tmp_path, "gemma3_text") / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    # The table fits fp16 only until it is scaled. The MLPs' insides and the residual stream are far past it.
    weights["model.embed_tokens.weight"] *= 4e5
    for name in weights:
        if "post_" in name or "up_proj" in name:
            weights[name] = (weights[name] + ("norm" in name)) * 1e5
    save_file(weights, path)
    tokens = list(range(5, 45))
    with torch.no_grad():
        theirs = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
        expected = theirs(torch.tensor([tokens]), output_hidden_states=True)
    assert min(states.abs().max() for states in expected.hidden_states[:-1]) > torch.finfo(torch.float16).max
    found, logits = load_rounded(str(tmp_path), 48)[0]([Chunk(tokens, 0, [0, 1, 2], True)]), expected.logits[:, -1]
    assert (torch.as_tensor(found) - logits).norm() / logits.norm() < 0.12


def test_a_tekken_tokenizer_splits_words_as_mistral_trained_it(tmp_path):
    write_config(tmp_path, "mistral", vocab_size=131_072, transformers_version="4.50.0")
    (tmp_path / "tokenizer.model").unlink()
    vocabulary = byte_vocabulary()
    vocabulary |= {f"<{token}>": token for token in range(len(vocabulary), 100_001)}
    shipped = Tokenizer(models.BPE(vocabulary, []))
    split = pre_tokenizers.Split(Regex(r"\p{L}+"), "isolated")
    shipped.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
    shipped.save(str(tmp_path / "tokenizer.json"))
    described(tmp_path)
    written = Tokenizer.from_file(str(tmp_path / "about/tokenizer.json"))
    assert [word for word, _ in written.pre_tokenizer.pre_tokenize_str("camelCase")] == ["camel", "Case"]
