"""Other ways to type the same text: letters are normalized for good, typography only on its way through the model."""

import unicodedata
from functools import lru_cache

import regex

from wordgate.core.pacing import pace

# Full-width letters, half-width kana, ligatures and Arabic presentation forms, except whole phrases.
_COMPATIBILITY_RUN = regex.compile(r"[\u0132\u0133\ufb00-\ufdf9\ufe70-\ufefc\uff10-\uffdc]+")
# Sorting a run of marks takes quadratic time, so text is normalized in chunks that end with a whole letter.
_CHUNK_CHARACTERS = 500
_CHUNK = regex.compile(rf"(?s).{{1,{_CHUNK_CHARACTERS}}}+[\p{{M}}\u1160-\u11ff\uff9e\uff9f]{{0,30}}+")
# Tokenizers read these as a space, even inside a word, and that is what models were trained on.
_SPACE = r"[\s\u200b-\u200f\ufeff]"
# They only say where a line may break, and would cut a word into rare tokens.
_BREAK_HINTS = "\u00ad\u2060"
# NFKC takes the Thai and Lao vowel AM apart, and nothing puts it together again.
_SPLIT_VOWELS = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
# People type these for an ordinal's ending, a degree sign or an apostrophe, as a part of the words around them.
_PROSE_SYMBOLS = "ºª´"
_MAYBE_TYPOGRAPHY = regex.compile(rf"(?V1){_SPACE}{{2,}}|[[^\p{{ASCII}}\p{{L}}\p{{N}}][\p{{L}}&&\p{{NFKC_QC=N}}]]")
_SPACES = regex.compile(f"{_SPACE}+")
_CONTEXT = rf"(?:(?!{_SPACE}).){{0,4}}"
_WORD_BEFORE, _WORD_AFTER = regex.compile(f"(?r){_CONTEXT}"), regex.compile(_CONTEXT)
_LATIN_OR_GREEK = regex.compile(r"[\p{Latin}\p{Greek}]")


def normalize_letters(text: str) -> str:
    """Compose decomposed letters and replace letter variants. Symbols such as ² and ™ stay as typed."""
    if text.isascii() or (len(text) <= _CHUNK_CHARACTERS and unicodedata.is_normalized("NFKC", text)):
        return text
    return _CHUNK.sub(_normalize_chunk, text)


def _normalize_chunk(chunk: "regex.Match[str]") -> str:
    pace()
    plain = _COMPATIBILITY_RUN.sub(lambda run: "".join(map(_plain_letter, run[0])), chunk[0])
    return unicodedata.normalize("NFC", plain)


def _plain_letter(character: str) -> str:
    return unicodedata.normalize("NFKC", character) if character.isalnum() else character


@lru_cache(1 << 12)
def plain_typography(typed: str) -> str | None:
    """What a model sees in place of a special space, punctuation mark or ligature; None for anything else.

    Tokenizers also flatten ², ™ and ℝ, but that changes their meaning, so they are not typography.
    """
    if _SPACES.fullmatch(typed) or typed.isspace():
        return " "
    if typed in _BREAK_HINTS:
        return ""
    plain = unicodedata.normalize("NFKC", typed)
    category, decomposition = unicodedata.category(typed), unicodedata.decomposition(typed)
    is_ligature = category.startswith("L") and not decomposition.startswith(("<font>", "<super>", "<sub>"))
    is_variant = category.startswith("P") or decomposition.startswith("<wide>") or typed in _PROSE_SYMBOLS
    return plain if plain != typed and (is_ligature or is_variant) else None


def without_break_hints(text: str) -> str:
    """All else is left to the model's own tokenizer."""
    for hint in _BREAK_HINTS:
        text = text.replace(hint, "")
    return text


def simplify_typography(text: str) -> str:
    return _MAYBE_TYPOGRAPHY.sub(lambda found: _or_same(found[0]), text)


def _or_same(typed: str) -> str:
    plain = plain_typography(typed)
    return typed if plain is None else plain


def restore_typography(translation: str, source: str) -> str:
    """Put back special spaces and marks, such as the one in `10 000`, where their surroundings came through."""
    restored, position, ligatures = [], 0, dict(_SPLIT_VOWELS)
    is_plain = source.isascii() and source.isprintable() and "  " not in source
    for found in () if is_plain else _MAYBE_TYPOGRAPHY.finditer(source):
        pace()
        if (plain := _or_same(found[0])) == found[0]:
            continue
        # Letters such as և and ໜ are of a script that shows them to be copied, whatever stands beside them.
        if found[0].isalpha() and plain not in source and not _LATIN_OR_GREEK.match(plain):
            ligatures[plain] = found[0]
        before = simplify_typography(_WORD_BEFORE.match(source, 0, found.start())[0])  # type: ignore[index]
        after = simplify_typography(_WORD_AFTER.match(source, found.end())[0])  # type: ignore[index]
        plain = plain if before and after else plain.strip()
        start = translation.find(before + plain + after, max(0, position - len(before)))
        if start >= 0 and (before or after):
            restored += [translation[position : start + len(before)], found[0]]
            position = start + len(before) + len(plain)
    translation = "".join(restored) + translation[position:]
    for split, whole in ligatures.items():
        translation = translation.replace(split, whole)
    return translation
