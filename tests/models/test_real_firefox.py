"""Runs when FIREFOX_FOLDER names the folder of one of Mozilla's models from English."""

import gzip
import os
from dataclasses import replace
from pathlib import Path

import pytest
import sacrebleu

from tests.support.helpers import SENTENCES, App
from wordgate.core.settings import Settings
from wordgate.models.families.firefox.folder import FirefoxFiles
from wordgate.models.prepare import describe, prepare
from wordgate.models.prepared import PrepareRequest
from wordgate.models.verdict import Verdict


@pytest.fixture(scope="module")
def weights():
    if not (folder := os.environ.get("FIREFOX_FOLDER")):
        pytest.skip("needs a real model of Firefox's from English, in the folder named by FIREFOX_FOLDER")
    return Path(folder)


@pytest.fixture(scope="module")
def translations(weights):
    (target, *_) = sorted(describe(request(weights, "int8")).targets["en"])
    with App(translate_model=str(weights)) as app:
        return [app.translate(text, "en", target) for text in SENTENCES]


def request(weights, precision):
    settings = replace(Settings.from_environment(), translate_model=str(weights), precision=precision)
    return PrepareRequest.for_translator(settings)


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_it_agrees_with_the_float_reference_and_ends_its_sentences(weights, precision):
    prepared = prepare(request(weights, precision))
    measures = Verdict.read(prepared.weights_folder).measures
    assert (prepared.precision, measures["ended"]) == (precision, measures["sentences"])


def test_it_translates_each_sentence_in_its_own_way(translations):
    assert len(set(translations)) == len(SENTENCES)
    assert sacrebleu.corpus_chrf(translations, [SENTENCES]).score < 60


def test_fxtranslate_gives_much_the_same(weights, translations):
    """Both round to int8, in their own ways."""
    fxtranslate = pytest.importorskip("fxtranslate")
    paths = filter(None, vars(FirefoxFiles.find(weights)).values())
    theirs = fxtranslate.Translator(
        *(gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in paths)
    )
    assert sacrebleu.corpus_chrf(translations, [list(map(theirs.translate_long, SENTENCES))]).score > 85
