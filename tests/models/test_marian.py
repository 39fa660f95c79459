"""OPUS-MT: seeded checkpoints with published tokenizers against transformers, and how its pairs are found."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import transformers

from tests.support import tiny_models
from tests.support.engines import Ours, Theirs
from tests.support.helpers import SENTENCES
from tests.support.tiny_models import update_json
from wordgate.core.errors import ModelError
from wordgate.models.families.marian import find_pairs
from wordgate.models.model_card import ModelCard
from wordgate.models.prepare import describe, prepare
from wordgate.models.prepared import PrepareRequest

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

TAGS = {"en": "eng", "de": "deu", "zh": "cmn_Hans"}
CHECKPOINTS = {
    "swish": ("opus-mt-en-mg", {}),
    "relu, tags": ("opus-mt-tc-big-fr-en", {"tags": [*TAGS.values(), "cmn", "cmn_Hant"]}),
    "two vocabularies": ("opus-mt-tc-big-fr-en", {"separate_vocabs": True, "generation": {"renormalize_logits": True}}),
}


@pytest.fixture(scope="module")
def sources(shared, tmp_path_factory):
    return {
        kind: tiny_models.write_marian(
            tmp_path_factory.mktemp("marian"), shared / "data/marian-files" / name, **options
        )
        for kind, (name, options) in CHECKPOINTS.items()
    }


@pytest.fixture(scope="module", params=CHECKPOINTS)
def source(request, sources):
    return sources[request.param]


@pytest.fixture(scope="module")
def ours(source, tmp_path_factory):
    return Ours(source, tmp_path_factory.mktemp("fp32"))


@pytest.fixture(scope="module")
def theirs(source):
    theirs = Theirs(source)
    # A published config may ask for fp16.
    theirs.model = transformers.MarianMTModel.from_pretrained(source, dtype=torch.float32)
    return theirs


@pytest.fixture(scope="module")
def tokenizer(source):
    return transformers.MarianTokenizer.from_pretrained(source)


def pairs(ours):
    return [(source, target) for source, targets in ours.tokenizer.targets.items() for target in sorted(targets)]


def test_ids_and_text_equal_transformers(ours, tokenizer, shared):
    for source, target in pairs(ours):
        tag = f">>{TAGS[target]}<< " if tokenizer.supported_language_codes else ""
        lines = (shared / f"data/ntrex/{source}.txt").read_text().split("\n")[:200]
        expected = {line: tokenizer.encode(tag + line) for line in lines}
        comparable = {line: ids for line, ids in expected.items() if tokenizer.unk_token_id not in ids}
        assert len(comparable) > 150
        assert {line: list(ours.task(line, pair=(source, target)).source) for line in comparable} == comparable
    for ids in tokenizer(text_target=SENTENCES[:8]).input_ids:
        assert ours.tokenizer.decode(ids) == tokenizer.decode(ids, skip_special_tokens=True) != ""


def test_logits_equal_transformers(ours, theirs):
    source = ours.task(SENTENCES[8], pair=pairs(ours)[0]).source
    target = (ours.model.spec.start_token, *ours.tokenizer.encode(SENTENCES[1]))
    found, expected = ours.logits(source, target), theirs.logits(source, target)
    if ours.model.spec.renormalize_logits:  # which takes the ban into the output layer
        found[:, ours.model.spec.pad_token] = expected[:, ours.model.spec.pad_token]
    torch.testing.assert_close(found, expected, atol=5e-4, rtol=1e-4)


def test_beams_equal_transformers(ours, theirs):
    tasks = [
        ours.task(text, beams=(4, 1, 2)[i % 3], pair=pairs(ours)[i // 2 % len(pairs(ours))], limit=12)
        for i, text in enumerate(SENTENCES[:9])
    ]
    outputs = [output.tokens for output in ours.run(tasks)]
    assert outputs == [theirs.generate(task) for task in tasks]
    assert len(set(outputs)) > 3


def test_text_cannot_spell_a_tag_or_a_control_token(ours, tokenizer):
    control = {tokenizer.eos_token_id, tokenizer.pad_token_id}
    control.update(tokenizer.convert_tokens_to_ids(tokenizer.supported_language_codes))
    for text in (">>deu<< Hello", ">>deu<<", "a>>cmn_Hans<<b", "</s>", "Type </s> or <pad>."):
        assert control.isdisjoint(ours.tokenizer.encode(text))
    assert ours.tokenizer.decode(sorted(control)) == ""


def test_letters_are_judged_by_the_source_vocabulary(ours):
    assert all(map(ours.tokenizer.carries, "aZ7é."))
    assert ours.tokenizer.unknown_characters("a ᚠ b") == {"ᚠ"}


def test_the_hub_gives_every_file_and_a_warm_start_imports_no_torch(hub, settings, sources, tmp_path):
    repository = shutil.copytree(sources["two vocabularies"], tmp_path / "repository")
    update_json(repository / "tokenizer_config.json", source_lang="roa", target_lang=None)
    (repository / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n* source language(s): fra spa\n")
    hub.models["some/opus-mt-roa-en"] = repository
    settings = replace(settings, translate_model="some/opus-mt-roa-en")
    described = describe(PrepareRequest.for_translator(settings))
    assert (described.targets, described.licence) == ({"es": {"en"}, "fr": {"en"}}, "cc-by-4.0")
    assert set(hub.downloaded) == {p.name for p in repository.iterdir()} - {
        "pytorch_model.bin",
        "special_tokens_map.json",
    }

    hub.models["some/opus-mt-roa-en"] = 503
    warm = f"""
import sys
from pathlib import Path
from wordgate.core.settings import Settings
from wordgate.models.prepared import PrepareRequest
from wordgate.models.prepare import describe
settings = Settings(cache_dir=Path({str(settings.cache_folder)!r}), translate_model="some/opus-mt-roa-en")
print(sorted(describe(PrepareRequest.for_translator(settings)).targets), {{"torch", "transformers"}} & set(sys.modules))
"""
    found = subprocess.run([sys.executable, "-c", warm], capture_output=True, text=True, check=True)
    assert found.stdout == "['es', 'fr'] set()\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("target_vocab.json", None, "lacks target_vocab.json"),
        ("source.spm", "none", "tokenizer in .* cannot be read"),
        ("vocab.json", "[]", "tokenizer in .* cannot be read"),
        ("vocab.json", '{"</s>": 0, "<unk>": 1, "가": 2}', "lacks the commonest pieces of source.spm"),
        ("tokenizer_config.json", "{", "tokenizer_config.json cannot be read"),
        ("generation_config.json", '{"decoder_start_token_id": 999999}', "decoder_start_token_id .* must be one"),
        ("generation_config.json", '{"bad_words_ids": 5}', "must each be one token"),
        ("generation_config.json", '{"bad_words_ids": [[5, 6]]}', "must each be one token"),
    ],
)
def test_a_folder_that_cannot_be_read_rightly_is_refused(settings, sources, tmp_path, name, content, message):
    path = shutil.copytree(sources["two vocabularies"], tmp_path / "model") / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(ModelError, match=message):
        prepare(PrepareRequest.for_translator(replace(settings, translate_model=str(path.parent))))


def folder_with(tmp_path, name, stated, card):
    (folder := tmp_path / name).mkdir(parents=True)
    if stated:
        options = dict(zip(("source_lang", "target_lang"), stated.split(), strict=True))
        (folder / "tokenizer_config.json").write_text(json.dumps(options))
    (folder / "README.md").write_text(card)
    return folder


@pytest.mark.parametrize(
    ("name", "stated", "card", "tags", "sources", "targets"),
    [
        ("opus-mt-de-fr", "kor eng", "* source languages: ja", "", "ko", "en"),
        ("model", "cat+oci+spa en", "", "", "ca es oc", "en"),
        ("model", "opus-mt-en jap", "", "", "en", "ja"),
        ("model", "sh en", "", "", "bs hr sr", "en"),
        ("model", "en fr", "", "fra", "en", "fr"),
        ("model", "de en", "", "deu fra", "de", "en"),
        ("model", "en pt", "", "pob por", "en", "pt:por"),
        ("model", "eng zho", "", "cmn cmn_Hans cmn_Hant yue_Hant", "en", "yue:yue_Hant zh:cmn_Hans"),
        ("model", "en ROMANCE", "", "fr_BE fr mo ro pt_br", "en", "fr:fr pt:pt_br ro:ro"),
        ("model", "eng mul", "", "ara_Latn ara nob tgl_Latn und", "en", "ar:ara no:nob tl:tgl_Latn"),
        (
            "model",
            "fi zls",
            "  - Target Language(s): bul srp_Latn",
            "bul chu srp_Cyrl srp_Latn",
            "fi",
            "bg:bul sr:srp_Latn",
        ),
        ("model", "gmw gmw", "", "deu nld", "de nl", "de:deu nl:nld"),
        ("model", "ROMANCE en", "* source languages: fr,fr_BE,pt_br\n* target languages: en", "", "fr pt", "en"),
        ("model", "gmq en", "---\nlanguage:\n- da\n- no\n- gmq\n- en\n---", "", "da no", "en"),
        ("opus-mt-tc-big-en-ko", "", "", "", "en", "ko"),
        ("opus-mt-de_nl-en-finetuned", "", "", "", "de nl", "en"),
        ("models--Helsinki-NLP--opus-mt-fi-sv/snapshots/0123", "", "", "", "fi", "sv"),
        ("fr-en-utf8-0123456789", "", "", "", "fr", "en"),
        ("marian-kde4-en-to-fr", "", "", "", "en", "fr"),
    ],
)
def test_pairs_are_found(tmp_path, name, stated, card, tags, sources, targets):
    expected = {code: tag or None for code, _, tag in (each.partition(":") for each in targets.split())}
    assert find_pairs(folder_with(tmp_path, name, stated, card), tags.split()) == (sources.split(), expected)


@pytest.mark.parametrize(
    ("name", "stated", "lack"),
    [
        ("model", "", "reads"),
        ("old-new", "", "reads"),
        ("opus-mt-mul-en", "mul en", "reads"),
        ("a", "en de+fr", "writes"),
    ],
)
def test_unknown_pairs_are_an_error_that_says_how_to_state_them(tmp_path, name, stated, lack):
    with pytest.raises(ModelError, match=f"it {lack}.*tokenizer_config.json.*source_lang"):
        find_pairs(folder_with(tmp_path, name, stated, ""), [])


@pytest.mark.parametrize(
    ("card", "licence"),
    [
        ("---\r\ntags:\r\n- a\r\nlicense: 'Apache-2.0'\r\n---\r\n", "apache-2.0"),
        ("---\nlicense:\n- mit\n- cc-by-nc-4.0\n---", "mit and cc-by-nc-4.0"),
        ("---\nlicense: other\nlicense_name: own-terms\n---", "own-terms"),
        ("---\nlanguage: [\nlicense: mit\n---", "mit"),
        ('---\nlicense: "mit\\nERROR"\n---', None),
        ("---\ntags: []\n---\nlicense: mit", None),
    ],
)
def test_the_licence_comes_from_the_cards_front_matter(tmp_path, card, licence):
    assert ModelCard(folder_with(tmp_path, "model", "", card)).licence == licence
