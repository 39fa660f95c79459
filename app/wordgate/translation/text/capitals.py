"""Models have seen little text in capitals, and make nonsense of it. So it goes through them as ordinary text."""

import unicodedata

import regex

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+(?:['’]\p{L}++)?")
_VOWEL = regex.compile(r"(?V1)[AEIOUY[\p{L}--\p{ASCII}]]")
_LOWER, _CASELESS, _LETTERS = (regex.compile(each) for each in (r"\p{Ll}", r"\p{Lo}", r"[\p{L}\p{M}]+"))
# As in "5 mg" and "4(a)". These keep their case in any text.
_UNIT_OR_LABEL = regex.compile(r"(?<=\d[ \u00a0]?)\p{L}{1,3}+(?:/\p{L}{1,3}+)?\b|(?<=\()\p{L}{1,4}(?=\))")
_INITIALS = regex.compile(r"(?<!\p{L})(?:\p{Lu}\.){2,}+")
_ARTICLE = regex.compile(r"(?r)\bTHE ")
# Those with a vowel, which could be words.
_ACRONYMS = frozenset(
    "AI AIDS API ASAP ATM CEO CFO CIA COVID CPU DNA DSGVO EEA EU EUR FAQ FBI FDA FIFA GPU HIPAA HIV IBAN ID IP IRS ISO "
    "JSON MRI NASA NATO NDA OECD OK SEO SIM SLA UEFA UI UK UNESCO UNICEF URL USA USB USD VAT VIP".split()
)
_DOTTED_I = frozenset({"az", "tr"})
_GREEK_ACCENT = regex.compile(r"(?<=\p{Greek}\u0308?)\u0301")
_LETTERED = regex.compile(
    r"(?r)\b(?:VITAMIN|HEPATITIS|INFLUENZA|TYPE|PLAN|EXHIBIT|SCHEDULE|ANNEX|APPENDIX|CLASS|PART|GRADE|GROUP|SERIES"
    r"|SECTION|OPTION|GATE|ZONE|BLOCK|PARTY|CATEGORY) "
)
_STATE = regex.compile(r"(?<=, )[A-Z]{2}(?: \d{5}|$)")
_FUNCTION_WORDS = frozenset(
    "A AN THE AND OR NO NOT DO DON'T IS ARE BE TO OF FOR IN ON OUT OFF UP BY WITH I YOU WE IT MY YOUR THIS".split()
)
LEAST_LONE_LETTERS, MOST_TITLE_WORDS, LONGEST_UNIT = 4, 3, 3
# Words in capitals for each that is not. More are needed if the first is not, as in "Use SELECT DISTINCT FROM".
LEAST_RATIO, LEAST_RATIO_AFTER_LOWER = 3, 5


def is_in_capitals(text: str) -> bool:
    if _is_plainly_lower_case(text) or _CASELESS.search(text):
        return False
    prose = _UNIT_OR_LABEL.sub(lambda found: found[0] if found[0].isupper() else "", _INITIALS.sub("", text))
    words = [found[0] for found in _WORD.finditer(prose) if not _is_acronym(found) or _LOWER.search(found[0])]
    capitals = [word for word in words if word.isupper()]
    if sum(map(len, capitals)) < LEAST_LONE_LETTERS:
        return False
    return len(capitals) >= (len(words) - len(capitals)) * (
        LEAST_RATIO if words[0].isupper() else LEAST_RATIO_AFTER_LOWER
    )


def _is_plainly_lower_case(text: str) -> bool:
    """It would be so even if each of its capitals were a word. That is far quicker to tell."""
    lower = [word for word in filter(str.islower, text.split()) if len(word) > LONGEST_UNIT and word.isalpha()]
    return sum(map(str.isupper, text)) < LEAST_RATIO * len(lower)


def to_sentence_case(text: str, language: str) -> str:
    initials = {place for found in _INITIALS.finditer(text) for place in range(*found.span())}
    first, words = _WORD.search(text), _WORD.findall(text)
    # A few words with no sign of a sentence may be a name, which a model would translate in lower case.
    is_title = len(words) <= MOST_TITLE_WORDS and _FUNCTION_WORDS.isdisjoint(words) and text[-1] not in "?!"

    def lowered(word: "regex.Match[str]") -> str:
        if word.start() in initials or _is_acronym(word) or _LOWER.search(word[0]):
            return word[0]
        is_first = first and word.start() == first.start()
        kept = 1 if is_first or is_title or (language == "en" and regex.match(r"I\b", word[0])) else 0
        rest = word[0][kept:]
        return word[0][:kept] + (rest.replace("I", "ı").replace("İ", "i") if language in _DOTTED_I else rest).lower()

    return _WORD.sub(lowered, text)


def to_capitals(text: str, language: str, source: str = "") -> str:
    """What the source has in lower case stays so: mg is not MG."""
    if language == "ka":  # whose capitals are for headings alone, and missing from many fonts
        return text
    lower = set(filter(_LOWER.search, _LETTERS.findall(source)))
    units = {place for found in _UNIT_OR_LABEL.finditer(text) for place in range(*found.span())}

    def raised(word: "regex.Match[str]") -> str:
        if word.start() in units:
            is_kept = word[0] in lower or (word[0][0] in "µμ" and language != "el")
        else:
            is_kept = word[0] in lower and len(word[0]) > 1  # the a of "4(a)" is a word too
        return word[0] if is_kept else _upper(word[0], language)

    return _LETTERS.sub(raised, text)


def _upper(text: str, language: str) -> str:
    if language == "el":
        text = unicodedata.normalize("NFC", _GREEK_ACCENT.sub("", unicodedata.normalize("NFD", text)))
    return (text.replace("i", "İ") if language in _DOTTED_I else text).upper()


def _is_acronym(word: "regex.Match[str]") -> bool:
    text = word[0]
    if text in ("US", "UN", "WHO"):
        return bool(_ARTICLE.match(word.string, 0, word.start()))
    if len(text) == 1 and _LETTERED.match(word.string, 0, word.start()):
        return True
    if len(text) == 2 and _STATE.match(word.string, word.start()):
        return True
    return text in _ACRONYMS or any(map(str.isdigit, text)) or (len(text) > 1 and not _VOWEL.search(text))
