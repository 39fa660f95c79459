import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from wordgate.core.errors import BadInputError
from wordgate.translation.languages.detection import Detection, Detector
from wordgate.translation.languages.identifier import load_identifier
from wordgate.translation.languages.language_codes import NAMES, resolve, tag_of
from wordgate.translation.languages.scripts import is_right_to_left

SPELLINGS = {
    "zh": "zh-CN zh_Hans zho_Hans cmn chi ZH Chinese",
    "pt": "pt_BR pt-PT por",
    "en": "EN-US en_US.UTF-8 eng_Latn english",
    "he": "iw heb",
    "no": "nb nob nn nb-NO",
    "ko": "kor Korean kor_Hang ko-KR",
    "de": "ger deu",
    "tl": "fil tgl Filipino",
    "ns": "nso",
    "fa": "pes_Arab Farsi",
    "id": "in ind",
    "jv": "jw",
}


@pytest.fixture(scope="module")
def detect(cache_dir):
    return Detector(cache_dir).detect


def test_the_caches_copy_of_the_n_grams_ranks_as_the_original_which_serves_without_a_cache(cache_dir, tmp_path):
    (unwritable := tmp_path / "file").touch()
    mapped, original = map(load_identifier.__wrapped__, (cache_dir, unwritable))
    assert (mapped.nb_ptc.flags.writeable, original.nb_ptc.flags.writeable) == (False, True)
    as_published = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    for text in ("Das Haus ist klein.", "Дом очень маленький.", "这所房子很小", "a", ""):
        assert mapped.rank(text) == original.rank(text) == as_published.rank(text)


@pytest.mark.parametrize(("code", "spellings"), SPELLINGS.items())
def test_usual_spellings(code, spellings):
    assert {resolve(spelling, "src_lang") for spelling in spellings.split()} == {code}


def test_every_m2m100_language_resolves_by_code_and_name(tiny):
    assert tiny.runtime.translation.pool.languages == set(NAMES)
    for code, name in NAMES.items():
        assert resolve(code.upper(), "src_lang") == resolve(name, "src_lang") == code


@pytest.mark.parametrize(
    ("spelling", "hint"), [("gernan", "de (German)"), ("kr", "ko (Korean)"), ("jp", "ja"), ("", "")]
)
def test_an_unknown_code_names_the_nearest(spelling, hint):
    with pytest.raises(BadInputError, match="tgt_lang") as error:
        resolve(spelling, "tgt_lang")
    assert hint in str(error.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello", Detection("en", sure=False)),
        ("Привет", Detection("ru", sure=False)),
        ("注文番号", Detection("zh", sure=False)),
        ("Galaxy S24 Bluetooth error 문의", Detection("ko", sure=True)),
        ("iPhoneが壊れた", Detection("ja", sure=True)),
        ("ｶﾀｶﾅ", Detection("ja", sure=True)),
        ("The word 사랑 means love in Korean.", Detection("en", sure=True)),
        ("Wo ist der Bahnhof? https://example.com/where-is-the-station", Detection("de", sure=True)),
        ("12:30", Detection("und", sure=True)),
    ],
)
def test_detection(detect, text, expected):
    assert detect(text) == expected


def test_expected_languages_narrow_the_choice(detect):
    assert detect("注文番号", expected={"ja", "en"}) == Detection("ja", sure=True)
    assert detect("Привет", expected={"ja", "en"}).sure is False


def test_detection_on_news(detect, shared):
    files = (shared / "data/ntrex").glob("??.txt")
    right = [detect(line).language == path.stem for path in files for line in path.read_text().split("\n")[:200]]
    assert sum(right) > 0.99 * len(right) > 2000


def test_a_document_is_marked_with_the_script_that_the_model_writes():
    assert [is_right_to_left(code) for code in ("acm", "azb", "ckb", "crh", "tzm")] == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("spelling", "code"),
    [("nn", "nn"), ("nno_Latn", "nn"), ("nn-NO", "nn"), ("Norwegian Nynorsk", "nn"), ("tw", "tw"), ("prs", "prs")],
)
def test_a_tag_leads_back_to_its_own_language(spelling, code):
    assert resolve(tag_of(tag_of(spelling)), "tgt_lang", {"nn", "no", "tw", "ak", "prs", "fa"}) == code


def test_a_name_that_two_languages_share_is_that_of_the_one_that_models_have():
    assert [tag_of(name) for name in ("Bemba", "Kamba", "Ligurian", "Waray")] == ["bem", "kam", "lij", "war"]
