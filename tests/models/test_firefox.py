"""Firefox's models: their maths, their files' forms and names, and what is said of those that cannot be served."""

import gzip
import json
import shutil
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from sentencepiece import SentencePieceProcessor

from loadtest.stand_ins import firefox_files
from loadtest.stand_ins.firefox_files import model_file
from tests.support import tiny_firefox
from tests.support.converted_firefox import Converted, shortlist
from tests.support.helpers import SENTENCES
from tests.support.tiny_firefox import CONFIG, MODEL, OTHER_TOKENS, TOKENS, WIDTH, random_weights, write_random
from tests.support.toys import write_firefox_toy
from wordgate.core.errors import ModelError
from wordgate.models.families import holds_translator
from wordgate.models.families.firefox import formats
from wordgate.models.families.firefox.checkpoint import Checkpoint
from wordgate.models.families.firefox.reference import reference_logits
from wordgate.models.prepare import describe, prepare
from wordgate.models.prepared import PrepareRequest
from wordgate.models.tokenizers import GAP

SHORTLIST = "lex.50.50.ende.s2t.bin"


def request(settings, folder):
    return PrepareRequest.for_translator(replace(settings, translate_model=str(folder)))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = write_random(tmp_path_factory.mktemp("firefox"))
    (folder / SHORTLIST).write_bytes(shortlist(3, [[100 + token % 7] for token in range(TOKENS)]))
    return folder


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "output"),
    [
        ({}, None),
        ({"transformer-ffn-activation": "swish", "output-omit-bias": True}, None),
        ({"tied-embeddings": False}, "Wt"),
        ({"tied-embeddings": False}, "W"),
    ],
)
@pytest.mark.parametrize("tables", [{"Wemb": TOKENS}, {"encoder_Wemb": OTHER_TOKENS, "decoder_Wemb": TOKENS}])
def test_fp32_equals_the_float_reference(folder, tables, options, output):
    weights = random_weights(tables)
    if output:
        layer = torch.randn(TOKENS, WIDTH, generator=torch.Generator().manual_seed(1)) / 8
        weights[f"decoder_ff_logit_out_{output}"] = layer if output == "Wt" else layer.T
    if options.get("output-omit-bias"):
        del weights["decoder_ff_logit_out_b"]
    (folder / MODEL).write_bytes(model_file(CONFIG | options, weights))
    if len(tables) == 2:
        (folder / "vocab.ende.spm").rename(folder / "trgvocab.ende.spm")
        (folder / "srcvocab.ende.spm").write_bytes(tiny_firefox.vocabulary(OTHER_TOKENS))
    source, target = (5, max(tables.values()) - 1, 17, 9, 0), (0, 8, TOKENS - 1, 0, 31, 4)
    (expected,) = reference_logits(folder, [source], [target])
    torch.testing.assert_close(Converted(folder).logits(source, target), torch.tensor(expected), atol=1e-4, rtol=1e-4)


def test_int8_and_float_files_give_the_weights_that_were_written(tmp_path):
    weights = random_weights({"Wemb": TOKENS})
    checkpoint = Checkpoint(write_random(tmp_path, weights=weights) / MODEL)
    for name, weight in weights.items():
        np.testing.assert_allclose(checkpoint[name], weight, atol=float(weight.abs().max()) / 250)
    matrix = weights["encoder_l1_ffn_W1"].numpy()
    assert (formats.Item("encoder_l1_ffn_W1", formats.FLOAT32, matrix.shape, matrix.tobytes()).floats() == matrix).all()


def test_the_output_layers_input_scale_may_be_int8(folder, monkeypatch):
    expected, items = Converted(folder).logits((5, 0), (0, 8)), firefox_files._items
    scale = "decoder_Wemb_QuantMultA", formats.INTGEMM8, [1, 1], b"\x7f" + struct.pack("<f", 25.0)
    monkeypatch.setattr(firefox_files, "_items", lambda *given: [scale, *reversed([*items(*given)][:-1])])
    assert Converted(write_random(folder)).logits((5, 0), (0, 8)).equal(expected)


@pytest.mark.parametrize("name", ["tiny-ende", "base-memory-ende", "base-memory-enko"])
def test_mozillas_own_configs_are_read(shared, tmp_path, name):
    """Their options, with our small sizes."""
    metadata = json.loads((shared / f"data/firefox-files/{name}.json").read_text())
    sizes = {key: value for key, value in CONFIG.items() if type(value) is int}
    write_random(tmp_path, metadata["modelConfig"] | sizes)
    (tmp_path / MODEL).rename(tmp_path / "model.bin")
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    assert Converted(tmp_path).tokenizer.targets == {"en": {name[-2:]}}


def test_gzipped_files_give_the_same_model(folder, tmp_path):
    packed = tmp_path / "packed"
    packed.mkdir()
    for path in folder.iterdir():
        (packed / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    shutil.copy(packed / f"{MODEL}.gz", folder)  # as gunzip --keep leaves it
    assert holds_translator(packed)
    found, expected = ({p.name: p.read_bytes() for p in _converted_files(each)} for each in (packed, folder))
    assert found == expected
    assert "shortlist.npz" in found


def _converted_files(source):
    Converted(source)
    return (source / "converted").iterdir()


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_shortlist_bounds_the_output(folder, is_shared):
    if not is_shared:
        (folder / "vocab.ende.spm").rename(folder / "srcvocab.ende.spm")
        (folder / "trgvocab.ende.spm").write_bytes(tiny_firefox.vocabulary(model_type="bpe"))
    ours = Converted(folder)
    task = ours.task(SENTENCES[0], beams=1, limit=12, min_new_tokens=12)
    allowed = {0, 1, 2, *(100 + token % 7 for token in task.source), *(task.source if is_shared else ())}
    assert set(ours.model.shortlist.tokens_for(task.source)) == allowed
    bounded, free = ours.run([task, replace(task, use_shortlist=False)])
    assert allowed.issuperset(bounded.tokens)
    assert not allowed.issuperset(free.tokens)


def test_byte_pieces_spell_letters_and_text_spells_no_control_token(tmp_path):
    pieces = tiny_firefox.vocabulary(TOKENS + 256, byte_fallback=True, user_defined_symbols=["__source__", "+"])
    tokenizer = Converted(write_random(tmp_path, {}, random_weights({"Wemb": TOKENS + 256}), pieces)).tokenizer
    token = SentencePieceProcessor(model_proto=pieces).piece_to_id
    text = "Ærø 똠 __source__ </s> <unk> <0x41>"
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert {0, 1, token("__source__"), token("<0x41>")}.isdisjoint(tokenizer.encode(text))
    assert not tokenizer.unknown_characters(text)
    assert [tokenizer.carries(character) for character in "똠+♞²\0"] == [True, True, False, False, False]
    half, newline, escape = ([token(f"<0x{byte:02X}>")] for byte in b"\xeb\n\x1b")
    a = token("a")
    assert tokenizer.decode([a, *half, a, *newline, a, *escape, a, 1, token("__source__")]) == f"a{GAP}a a{GAP}a{GAP}"


def test_without_byte_pieces_unknown_letters_are_named(folder):
    assert Converted(folder).tokenizer.unknown_characters("the ᚠᚢ house") == {"ᚠ", "ᚢ"}


def test_a_model_of_traditional_chinese_serves_zh_as_the_others_do(tmp_path):
    pieces = tiny_firefox.vocabulary(TOKENS + 256, byte_fallback=True)
    traditional = SentencePieceProcessor(model_proto=pieces).encode("漢語")
    for pair in ("enzh_hant", "zh_hanten"):
        folder = write_random(tmp_path / pair, {}, random_weights({"Wemb": TOKENS + 256}), pieces)
        (folder / MODEL).rename(folder / f"model.{pair}.bin")
    assert Converted(tmp_path / "enzh_hant").tokenizer.decode([*traditional, 1, *traditional]) == f"汉语{GAP} 汉语"
    assert Converted(tmp_path / "zh_hanten").tokenizer.encode("汉语") == traditional


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("model.ukde.intgemm8.bin", {"uk": {"de"}}),
        ("model.engdeu.intgemm.alphas.bin", {"en": {"de"}}),
        ("model.ceben.intgemm.alphas.bin", {"ceb": {"en"}}),
        ("model.enfil.intgemm.alphas.bin", {"en": {"tl"}}),
        ("model.nben.intgemm.alphas.bin", {"no": {"en"}}),
        ("model.ennn.intgemm.alphas.bin", {"en": {"nn"}}),
        ("model.hbsen.intgemm.alphas.bin", {"bs": {"en"}, "hr": {"en"}, "sr": {"en"}}),
        ("model.enzh-Hant.intgemm.alphas.bin", {"en": {"zh"}}),
        ("model.zh_hansen.intgemm.alphas.bin", {"zh": {"en"}}),
        ("model.ceb-de.bin", {"ceb": {"de"}}),
    ],
)
def test_the_models_name_gives_the_pair(settings, folder, name, targets):
    (folder / MODEL).rename(folder / name)
    described = describe(request(settings, folder))
    assert (described.targets, described.licence, described.is_prepared) == (targets, "MPL-2.0", False)


def test_another_programs_config_does_not_hide_a_whole_model(settings, folder):
    (folder / "config.json").write_text('{"beam-size": 1}')
    assert describe(request(settings, folder)).targets == {"en": {"de"}}


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def rename(name):
    return lambda path: path.rename(path.with_name(name))


def with_options(**options):
    named = {name.replace("_", "-"): value for name, value in options.items()}
    return lambda path: write_random(path.parent, named, pieces=path.with_name("vocab.ende.spm").read_bytes())


def with_weight(name, weight):
    weights = random_weights({"Wemb": TOKENS}) | {name: weight}
    return rewrite(lambda _: model_file(CONFIG, {key: each for key, each in weights.items() if each is not None}))


def spoil_checksum(content):
    packed = gzip.compress(content)
    return packed[:-8] + bytes(4) + packed[-4:]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (MODEL, lambda path: path.unlink(), r"lacks model\.\*\.bin"),
        (MODEL, lambda path: shutil.copy(path, path.with_name("model.deen.bin")), "both model.deen.bin and model.ende"),
        (MODEL, rename(f"{MODEL}.zst"), "unzstd"),
        (MODEL, rename("model.intgemm8.bin"), "gives no language pair"),
        (MODEL, rename("model.xxyy.bin"), "gives no language pair"),
        (MODEL, rename("model.cebel.bin"), "could mean ce-be or ceb-el"),
        ("metadata.json", lambda path: path.write_text("{"), "metadata.json cannot be read"),
        ("metadata.json", lambda path: path.write_text('{"sourceLanguage": "en"}'), "must be language codes"),
        ("metadata.json", lambda p: p.write_text('{"sourceLanguage": "en", "targetLanguage": "ko"}'), "is for en-ko"),
        (MODEL, rewrite(lambda content: b""), f"{MODEL} .*cut short"),
        (MODEL, rewrite(lambda content: content[:2000]), f"{MODEL} .*cut short"),
        (MODEL, rewrite(lambda content: content[:-1]), f"{MODEL} .*cut short"),
        (MODEL, rewrite(lambda content: content * 2), "goes on past its stated end"),
        (MODEL, rewrite(lambda content: b"version https://git-lfs.github.com/spec/v1\n"), "does not start as one"),
        (MODEL, rewrite(lambda content: content[:16] + b"\xff" * 8 + content[24:]), "table of contents is damaged"),
        (MODEL, rewrite(lambda content: content[:40] + b"\xff" * 8 + content[48:]), "limit of 1024 MiB"),
        (MODEL, rewrite(lambda content: gzip.compress(content)[:-100]), f"{MODEL} .*cut short"),
        (MODEL, rewrite(spoil_checksum), "CRC check failed"),
        (MODEL, rewrite(lambda content: content.replace(b"special:model", b"special:other")), "lacks its config"),
        (MODEL, rewrite(lambda content: content.replace(b"type: ", b"{[pe: ")), "config that cannot be read"),
        (MODEL, rewrite(lambda content: content.replace(b"\x01\x41" + bytes(6), b"\x02\x41" + bytes(6))), "0x4102"),
        (MODEL, with_options(transformer_decoder_autoreg="self-attention"), "autoreg: 'self-attention'.* 'rnn'"),
        (MODEL, with_options(transformer_preprocess="n"), "transformer-preprocess: 'n'"),
        (MODEL, with_options(transformer_tied_layers=[1, 1, 1]), "transformer-tied-layers"),
        (MODEL, with_options(dec_cell=None), "dec-cell: None"),
        (MODEL, with_options(transformer_heads=5), "impossible sizes"),
        (MODEL, with_options(dec_depth="3"), "dec-depth is '3'"),
        (MODEL, with_options(dec_depth=2), "would go unused, such as decoder_l3"),
        (MODEL, with_options(tied_embeddings=False), "lacks decoder_ff_logit_out_Wt"),
        (MODEL, with_weight("decoder_l2_rnn_bf", None), "lacks decoder_l2_rnn_bf"),
        (MODEL, with_weight("decoder_l2_rnn_W", torch.ones(WIDTH, 8)), r"decoder_l2_rnn_W in the shape \[64, 8\]"),
        (MODEL, with_weight("encoder_l1_ffn_b2", torch.full((1, WIDTH), torch.nan)), "l1_ffn_b2 .*not finite"),
        ("vocab.ende.spm", lambda path: path.unlink(), r"lacks vocab\.\*\.spm"),
        ("vocab.ende.spm", rename("srcvocab.ende.spm"), r"lacks trgvocab\.\*\.spm"),
        ("vocab.ende.spm", rewrite(lambda content: b""), "vocab.ende.spm .*cut short"),
        ("vocab.ende.spm", rewrite(lambda content: content[:-9]), "vocab.ende.spm cannot be read"),
        ("vocab.ende.spm", rewrite(lambda content: gzip.compress(bytes(33 << 20), 1)), "limit of 32 MiB"),
        ("vocab.ende.spm", rewrite(lambda _: tiny_firefox.vocabulary(300)), "300 pieces, and the model has 304"),
        (SHORTLIST, rewrite(lambda content: content[:-4]), f"{SHORTLIST} .*cut short"),
        (SHORTLIST, rewrite(lambda content: content[:56] + b"\xff" + content[57:]), "offsets are damaged"),
        (SHORTLIST, rewrite(lambda content: shortlist(3, [[TOKENS]])), "tokens that the model does not have"),
    ],
)
def test_what_cannot_be_served_is_named(settings, folder, name, damage, message):
    damage(folder / name)
    with pytest.raises(ModelError, match=message):
        prepare(request(settings, folder))


def test_only_converting_imports_torch_and_nothing_imports_transformers(settings, tmp_path):
    script = """
import pathlib, sys
from wordgate.core.settings import Settings
from wordgate.models.prepared import PrepareRequest
from wordgate.models.prepare import describe
from wordgate.models.prepare import prepare

settings = Settings(translate_model=sys.argv[1], cache_dir=pathlib.Path(sys.argv[2]), kernels="portable")
for step in (describe, prepare):
    step(PrepareRequest.for_translator(settings))
    print(*sorted({"torch", "transformers", "numpy"}.intersection(sys.modules)), end=";")
"""
    command = [sys.executable, "-c", script, write_firefox_toy(tmp_path / "toy", "en", "de"), settings.cache_folder]
    assert subprocess.check_output(command) == b"numpy;numpy torch;"
    assert subprocess.check_output(command) == b";;"
