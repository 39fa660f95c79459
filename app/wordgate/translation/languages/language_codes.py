"""Language codes as people and other tools spell them."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

import langcodes

from wordgate.core.errors import BadInputError
from wordgate.models.language_tags import code_of, registered_names

UNDETERMINED = "und"
# Languages that put no space between sentences.
UNSPACED = frozenset({"ja", "yue", "zh"})

NAMES = dict(
    entry.strip().split(" ", 1)
    for entry in """
    af Afrikaans, am Amharic, ar Arabic, ast Asturian, az Azerbaijani, ba Bashkir, be Belarusian, bg Bulgarian,
    bn Bengali, br Breton, bs Bosnian, ca Catalan, ceb Cebuano, cs Czech, cy Welsh, da Danish, de German, el Greek,
    en English, es Spanish, et Estonian, fa Persian, ff Fulah, fi Finnish, fr French, fy Western Frisian, ga Irish,
    gd Scottish Gaelic, gl Galician, gu Gujarati, ha Hausa, he Hebrew, hi Hindi, hr Croatian, ht Haitian Creole,
    hu Hungarian, hy Armenian, id Indonesian, ig Igbo, ilo Iloko, is Icelandic, it Italian, ja Japanese, jv Javanese,
    ka Georgian, kk Kazakh, km Khmer, kn Kannada, ko Korean, lb Luxembourgish, lg Ganda, ln Lingala, lo Lao,
    lt Lithuanian, lv Latvian, mg Malagasy, mk Macedonian, ml Malayalam, mn Mongolian, mr Marathi, ms Malay,
    my Burmese, ne Nepali, nl Dutch, no Norwegian, ns Northern Sotho, oc Occitan, or Odia, pa Punjabi, pl Polish,
    ps Pashto, pt Portuguese, ro Romanian, ru Russian, sd Sindhi, si Sinhala, sk Slovak, sl Slovenian, so Somali,
    sq Albanian, sr Serbian, ss Swati, su Sundanese, sv Swedish, sw Swahili, ta Tamil, th Thai, tl Tagalog, tn Tswana,
    tr Turkish, uk Ukrainian, ur Urdu, uz Uzbek, vi Vietnamese, wo Wolof, xh Xhosa, yi Yiddish, yo Yoruba, zh Chinese,
    zu Zulu
    """.split(",")
)
# Detection can name these too, though M2M100 lacks them.
OTHER_NAMES = dict(
    entry.split(":")
    for entry in """
    as:Assamese dz:Dzongkha eo:Esperanto eu:Basque fo:Faroese ku:Kurdish ky:Kyrgyz la:Latin mt:Maltese om:Oromo
    qu:Quechua rw:Kinyarwanda sa:Sanskrit sn:Shona te:Telugu tg:Tajik tk:Turkmen tt:Tatar ug:Uyghur
    """.split()
)
# Any other language of a model's has the name that IANA gives it, unless it is better known by one of these.
_USUAL_NAMES = OTHER_NAMES | {"li": "Limburgish", "lus": "Mizo", "ny": "Chichewa", "rn": "Kirundi", "yue": "Cantonese"}
_BY_NAME = {name.lower(): code for code, name in NAMES.items()} | dict(
    entry.split(":")
    for entry in """
    bangla:bn bokmal:no bokmål:no castilian:es farsi:fa filipino:tl flemish:nl frisian:fy haitian:ht ilocano:ilo
    luganda:lg mandarin:zh myanmar:my oriya:or panjabi:pa sepedi:ns sinhalese:si slovene:sl
    pb:pt zt:zh
    """.split()
)
# Where M2M100 departs from BCP 47, and members of a macrolanguage that stand for it.
_MODEL_CODES = {"fil": "tl", "nso": "ns", "nb": "no", "nn": "no", "pbt": "ps", "fuv": "ff", "prs": "fa"}
# These keep their own tag, though they count as another language where no model has them.
_KEPT_APART = frozenset({"nn"})
LONGEST_SPELLING = 40


@dataclass(frozen=True)
class Listed:
    code: str
    name: str
    model_code: str
    alias_of: str | None = None  # the listed code to offer people in its place


# Clients look for their own code in a list. Without it they give up, or fall back from Traditional to plain `zh`.
_ALSO_LISTED = (
    Listed("zh-Hant", "Chinese (traditional)", "zh"),
    Listed("zh-Hans", "Chinese (simplified)", "zh", alias_of="zh"),  # Weblate
    Listed("nb", "Norwegian Bokmål", "no", alias_of="no"),
    Listed("fil", "Filipino", "tl", alias_of="tl"),
    Listed("nso", "Sepedi", "ns", alias_of="ns"),
    Listed("zh-CN", "Chinese (China)", "zh", alias_of="zh"),  # Mastodon
    Listed("zh-TW", "Chinese (Taiwan)", "zh", alias_of="zh-Hant"),
    Listed("zh-HK", "Chinese (Hong Kong)", "zh", alias_of="zh-Hant"),
    Listed("iw", "Hebrew (older code)", "he", alias_of="he"),  # Discourse
)


def name_of(code: str) -> str:
    return NAMES.get(code) or _USUAL_NAMES.get(code) or registered_names().get(code, code)


def listed_codes(model_codes: Collection[str]) -> list[Listed]:
    """The model's own codes and the others that clients know them by, in order."""
    listed = [Listed(code, name_of(code), code) for code in model_codes]
    listed += [each for each in _ALSO_LISTED if each.model_code in model_codes and each.code not in model_codes]
    return sorted(listed, key=lambda each: each.code)


def find(spelling: str, model_codes: Collection[str] = ()) -> str | None:
    """Return our code for `zh-CN`, `kor_Hang`, `Korean` and the like, whether or not the model has the language."""
    text = spelling.strip().lower()[:LONGEST_SPELLING]
    if text in NAMES or text in model_codes:
        return text
    known = {*NAMES, *model_codes}
    name = text.partition("(")[0].strip().removeprefix("simplified ").removeprefix("traditional ")
    code = _BY_NAME.get(name) or _find_among(text, name, known.difference(NAMES))
    if not code and (tag := _parse(text)):
        code = tag.prefer_macrolanguage().language or ""
        code = code if code in known else _MODEL_CODES.get(code)
    return code


def resolve(spelling: str, field: str, model_codes: Collection[str] = ()) -> str:
    """As `find`, but raises BadInputError, with the nearest languages, for an unknown one."""
    if code := find(spelling, model_codes):
        return code
    text = spelling.strip().lower()[:LONGEST_SPELLING]
    spellings = (
        _by_name(set(model_codes).difference(NAMES)) | _BY_NAME | {code: code for code in (*NAMES, *model_codes)}
    )
    # People often give a country's code, as in kr, jp or cn.
    country = _parse(f"und-{text}") if len(text) == 2 else None
    spoken = [country.maximize().language] if country and country.territory else []
    matches = [*spoken, *difflib.get_close_matches(text, sorted(spellings), 4, 0.3)]
    nearest = dict.fromkeys(spellings[match] for match in matches if match in spellings)
    hint = f"Nearest: {', '.join(f'{code} ({name_of(code)})' for code in nearest)}. " if nearest else ""
    message = f"{field} {spelling[:LONGEST_SPELLING]!r} is not a known language. {hint}GET /languages lists them."
    raise BadInputError(message, "unknown_language")


def traditional_region(spelling: str) -> str | None:
    """For a spelling of Chinese: where its Traditional characters are standard, or None for Simplified."""
    text = spelling.strip().lower()[:LONGEST_SPELLING]
    if "traditional" in text or text == "zt":
        return "TW"
    tag = _parse(text)
    return tag.territory or "TW" if tag and tag.maximize().script == "Hant" else None


def find_any(spelling: str) -> str | None:
    """As `find`, but also the code of any registered language, since some model may have it."""
    return find(spelling) or code_of(_first_subtag(spelling.strip().lower()[:LONGEST_SPELLING]))


def tag_of(spelling: str, model_codes: Collection[str] = _KEPT_APART) -> str:
    """A target as a file names it, such as `pt-BR`. Raises BadInputError.

    Given the models' codes, it names the language that they will write, which for `nn` may be `no`.
    """
    if spelling in NAMES:
        return spelling
    code, tag = find(spelling, _KEPT_APART.intersection(model_codes)), _parse(spelling.strip()[:LONGEST_SPELLING])
    code = code or _code_named(spelling) or (tag and tag.language) or resolve(spelling, "tgt_lang")
    region = (traditional_region(spelling) if code == "zh" else None) or (tag and tag.territory)
    return f"{code}-{region}" if region else code


def without_region(tag: str) -> str:
    return tag.partition("-")[0]


def distance(tag: str, wanted: str) -> int | None:
    """0 for the same tag, 1 if text in the first will do for the second, and None if it will not."""
    if tag == wanted:
        return 0
    if without_region(tag) != without_region(wanted):
        return None
    if without_region(tag) == "zh":
        return 1 if bool(traditional_region(tag)) == bool(traditional_region(wanted)) else None
    return None if "-" in tag and "-" in wanted else 1


def regional_tag(code: str, spelling: str | None) -> str:
    """The code, with the region of the spelling if that names the same language."""
    tag = _parse(spelling.strip()[:LONGEST_SPELLING]) if spelling and spelling != code else None
    return f"{code}-{tag.territory}" if tag and tag.territory and tag.language == code else code


def _find_among(text: str, name: str, codes: Collection[str]) -> str | None:
    """Among languages that M2M100 lacks. Some otherwise count as another, as Dari does as Persian."""
    if not codes:
        return None
    code = "prs" if text in ("fa-af", "fa_af") else code_of(_first_subtag(text))
    return code if code in codes else _by_name(codes).get(name)


def _first_subtag(text: str) -> str:
    return re.split("[-_.]", text)[0]


def _by_name(codes: Iterable[str]) -> dict[str, str]:
    return {name_of(code).lower(): code for code in codes}


def _code_named(spelling: str) -> str | None:
    """Any language's code from its name. A name as short as a code is taken for a code."""
    name = spelling.strip().lower()[:LONGEST_SPELLING]
    return _every_name().get(name) if len(name) > 3 else None


@cache
def _every_name() -> dict[str, str]:
    # Where two languages have one name, models use the shorter code or, as with `bem` and `bmy`, the earlier.
    return _by_name(sorted(registered_names(), key=lambda code: (len(code), code), reverse=True))


def _parse(text: str) -> langcodes.Language | None:
    try:
        tag = langcodes.Language.get(text.partition(".")[0])  # a POSIX locale ends in its encoding
    except ValueError:
        return None
    finally:
        # langcodes remembers every tag for ever, and these come from callers.
        for remembered in (langcodes.Language._PARSE_CACHE, langcodes.Language._INSTANCES):
            if len(remembered) > 2000:
                remembered.clear()
    return tag
