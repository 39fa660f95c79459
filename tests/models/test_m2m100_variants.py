"""NLLB-200 and SMaLL-100, whose configs say that they are M2M100."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
import transformers
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from tests.support import tiny_models
from tests.support.engines import Ours, Theirs
from tests.support.helpers import SENTENCES, App
from wordgate.core.errors import ModelError
from wordgate.models.families.m2m100 import M2M100, SMALL100_SHAPE
from wordgate.models.language_tags import tags_by_code
from wordgate.models.prepare import describe, prepare
from wordgate.models.prepared import PrepareRequest
from wordgate.translation.languages.language_codes import NAMES, find, name_of, resolve, tag_of

FLORES = {"en": "eng_Latn", "de": "deu_Latn", "ko": "kor_Hang", "zh": "zho_Hans"}


@pytest.fixture(scope="module")
def nllb(m2m100_tokenizer, tmp_path_factory):
    return tiny_models.write_nllb(tmp_path_factory.mktemp("model"), m2m100_tokenizer / "sentencepiece.bpe.model")


@pytest.fixture(scope="module")
def small_nllb(tmp_path_factory):
    return tiny_models.write_nllb(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def small100(m2m100_tokenizer, tmp_path_factory):
    return tiny_models.write_small100(tmp_path_factory.mktemp("model"), m2m100_tokenizer)


@pytest.fixture(scope="module")
def our_nllb(nllb, tmp_path_factory):
    return Ours(nllb, tmp_path_factory.mktemp("fp32"))


@pytest.fixture(scope="module")
def our_small100(small100, tmp_path_factory):
    return Ours(small100, tmp_path_factory.mktemp("fp32"))


def test_nllbs_ids_and_text_equal_transformers(nllb, our_nllb, shared):
    tokenizer = transformers.AutoTokenizer.from_pretrained(nllb)
    for code, tag in FLORES.items():
        tokenizer.src_lang = tag
        for line in (shared / f"data/ntrex/{code}.txt").read_text().split("\n")[:100]:
            task, ids = our_nllb.task(line, pair=(code, "de")), tokenizer.encode(line)
            assert (list(task.source), task.forced) == (ids, (tokenizer.convert_tokens_to_ids("deu_Latn"),))
            if tokenizer.unk_token_id not in ids:
                assert our_nllb.tokenizer.decode(ids) == tokenizer.decode(ids, skip_special_tokens=True)
    typed = our_nllb.tokenizer.encode("deu_Latn Type </s> or <pad> or <s> or <mask> or fra_Latn.")
    assert set(tokenizer.all_special_ids).intersection(typed) <= {tokenizer.unk_token_id}
    assert our_nllb.tokenizer.unknown_characters("a 𓀀 b") == {"𓀀"}


def test_small100_has_the_targets_tag_before_the_source_and_forces_nothing(small100, our_small100):
    # Its own tokenizer gives what M2M100's does for a source in the target's language.
    tokenizer = transformers.M2M100Tokenizer.from_pretrained(small100, src_lang="ko")
    task = our_small100.task("The house is wonderful.", pair=("en", "ko"))
    assert (list(task.source), task.forced) == (tokenizer.encode("The house is wonderful."), ())


@pytest.mark.parametrize("family", ["nllb", "small100"])
def test_logits_and_beams_equal_transformers(request, family):
    ours, theirs = request.getfixturevalue(f"our_{family}"), Theirs(request.getfixturevalue(family))
    tasks = [ours.task(text, (2, 1, 4)[i % 3], ("en", ("de", "ko")[i % 2]), 8) for i, text in enumerate(SENTENCES[:6])]
    example = tasks[0].source, (ours.model.spec.start_token, *tasks[1].source)
    torch.testing.assert_close(ours.logits(*example), theirs.logits(*example), atol=5e-4, rtol=1e-4)
    outputs = [output.tokens for output in ours.run(tasks)]
    assert outputs == [theirs.generate(task) for task in tasks]
    assert len(set(outputs)) > 3


@pytest.mark.parametrize(
    ("name", "config", "options", "files", "variant"),
    [
        ("m2m100_418M", {"vocab_size": 128112}, {"tokenizer_class": "M2M100Tokenizer"}, "vocab.json", None),
        ("nllb", {}, {}, "vocab.json tokenizer.json", None),
        ("small100/other", {}, {}, "", None),
        ("model", {}, {"tokenizer_class": "NllbTokenizerFast"}, "", "nllb"),
        ("model", {"tokenizer_class": "NllbTokenizer"}, {}, "", "nllb"),
        ("model", {"vocab_size": 256206}, {}, "", "nllb"),
        ("model", {}, {}, "tokenizer.json", "nllb"),
        ("model", {}, {"tokenizer_class": "SMALL100Tokenizer"}, "vocab.json", "small100"),
        ("model", {}, {"tokenizer_class": "M2M100Tokenizer"}, "vocab.json tokenization_small100.py", "small100"),
        ("SMaLL-100", {}, {"tokenizer_class": "M2M100Tokenizer"}, "vocab.json", "small100"),
        ("model", SMALL100_SHAPE, {"tokenizer_class": "M2M100Tokenizer"}, "vocab.json", "small100"),
    ],
)
def test_the_three_are_told_apart(tmp_path, name, config, options, files, variant):
    (folder := tmp_path / name).mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    for file in files.split():
        (folder / file).touch()
    assert M2M100().variant(folder) == variant


def test_the_hub_gives_each_its_own_files_and_nllb_keeps_its_licence(hub, settings, small_nllb, small100, tmp_path):
    for name, source, licence, languages in (("a", small_nllb, "cc-by-nc-4.0", 196), ("b", small100, "mit", 100)):
        hub.models[f"some/{name}"] = shutil.copytree(source, tmp_path / name)
        (tmp_path / name / "README.md").write_text("---\nlicense: mit\n---\n")
        described = describe(PrepareRequest.for_translator(replace(settings, translate_model=f"some/{name}")))
        assert (described.licence, len(described.targets)) == (licence, languages)
    specs = settings.cache_folder.glob("models/*-about-*/spec.json")
    assert {json.loads(path.read_text())["family"] for path in specs} == {"nllb", "small100"}


def test_a_tokenizer_that_puts_the_tag_last_is_refused(settings, small_nllb, tmp_path):
    tiny_models.update_json(
        shutil.copytree(small_nllb, tmp_path / "model") / "tokenizer_config.json", legacy_behaviour=True
    )
    with pytest.raises(ModelError, match="legacy_behaviour"):
        describe(PrepareRequest.for_translator(replace(settings, translate_model=str(tmp_path / "model"))))


def test_nllbs_languages_are_served_under_our_codes(settings, small_nllb):
    settings = replace(settings, translate_model=str(small_nllb))
    prepare(PrepareRequest.for_translator(settings))
    with App(**vars(settings)) as app:
        names = {row["code"]: row["name"] for row in app.client.get("/languages").json}
        assert {code: names[code] for code in ("no", "te", "ckb")} == {
            "no": "Norwegian",
            "te": "Telugu",
            "ckb": "Central Kurdish",
        }
        assert [app.post("A", "eng_Latn", target).status_code for target in ("Cantonese", "Breton")] == [200, 400]


def test_each_of_nllbs_languages_is_found_by_its_tag_code_and_name():
    tags = tags_by_code(FAIRSEQ_LANGUAGE_CODES)
    assert set(NAMES) - set(tags) == {"br", "fy"}
    # Only second scripts are left out. Traditional Chinese is converted, as for every model.
    left_out = {"ace_Arab", "bjn_Arab", "kas_Deva", "knc_Arab", "taq_Tfng", "zho_Hant"}
    assert set(FAIRSEQ_LANGUAGE_CODES) - set(tags.values()) == left_out
    for code, tag in tags.items():
        assert name_of(code) != code
        assert [resolve(spelling, "tgt_lang", tags) for spelling in (tag, code, name_of(code))] == [code] * 3
    assert [tag_of(name) for name in ("Telugu", "Central Kurdish", "tel_Telu")] == ["te", "ckb", "te"]
    assert [find(spelling, NAMES) for spelling in ("nno_Latn", "prs_Arab", "Telugu")] == ["no", "fa", None]
