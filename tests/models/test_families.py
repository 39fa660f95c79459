"""A family is one module and one line in the registry."""

import json
from dataclasses import replace

import pytest
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from tests.support import tiny_models
from tests.support.engines import Ours, Theirs
from tests.support.helpers import App
from wordgate.core.errors import ModelError
from wordgate.models.families import FAMILIES, translator_family
from wordgate.models.prepare import prepare
from wordgate.models.prepared import PrepareRequest


def test_a_generator_from_outside_is_batched_once_it_is_registered(settings, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("seed-oss")
    pieces = ["<|endoftext|>", *sorted(ByteLevel.alphabet())]
    transformers.Qwen2Tokenizer({piece: token for token, piece in enumerate(pieces)}, []).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.SeedOssConfig(vocab_size=len(pieces), num_hidden_layers=2, eos_token_id=0, **sizes)
    theirs = transformers.SeedOssForCausalLM(config).eval()
    tiny_models.randomize(theirs, 0.2)
    theirs.save_pretrained(folder)
    settings = replace(settings, translate_model="none", generate_model=str(folder), precision="fp32")
    assert prepare(PrepareRequest.for_generator(settings)).engine == "pipeline"

    monkeypatch.setitem(FAMILIES, "seed_oss", "tests.models.outside_families:SeedOss")
    assert prepare(PrepareRequest.for_generator(settings)).engine == "batched"
    with App(**vars(settings)) as app:
        assert app.client.get("/health/ready").json["models"]["generate"]["engine"] == "batched"
        answer = app.generate("house", max_new_tokens=12)["generated_text"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.encode("house")
    tokens = theirs.generate(torch.tensor([prompt]), max_new_tokens=12, do_sample=False)[0, len(prompt) :]
    assert (answer, len(tokens)) == (tokenizer.decode(tokens).rstrip("\ufffd"), 12)  # a cut character is left out


def test_a_translator_from_outside_is_served_and_named_in_messages(settings, tmp_path_factory, monkeypatch):
    folder = tiny_models.write_madlad(tmp_path_factory.mktemp("mt5"))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "mt5"}))
    settings = replace(settings, translate_model=str(folder), precision="fp32")
    with pytest.raises(ModelError, match=r"'mt5'.* an M2M100, .*T5.* model"):
        prepare(PrepareRequest.for_translator(settings))

    monkeypatch.setitem(FAMILIES, "mt5", "tests.models.outside_families:MT5")
    with pytest.raises(ModelError, match=r"an M2M100, .*T5.* or mT5 model"):
        translator_family("bert")
    ours, theirs = Ours(folder, tmp_path_factory.mktemp("converted")), Theirs(folder)
    torch.testing.assert_close(ours.logits([9, 8, 1], [0, 7]), theirs.logits([9, 8, 1], [0, 7]), atol=5e-4, rtol=1e-4)
    prepare(PrepareRequest.for_translator(settings))
    with App(**vars(settings)) as app:
        assert app.post("house").json["model"] == str(folder)
