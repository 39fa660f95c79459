"""Other ways to type the same text: letters are normalized for good, typography only for the model's sake."""

import unicodedata
from functools import lru_cache

import regex

# Full-width letters, half-width kana, ligatures and Arabic presentation forms.
_COMPATIBILITY_RUN = regex.compile(r"[\u0132\u0133\ufb00-\ufdff\ufe70-\ufefc\uff10-\uffdc]+")
# Tokenizers turn these into a space, even inside a word.
_INVISIBLE = "\u00ad\u200d\u200e\u200f\u2060\ufeff"
# NFKC takes the Thai and Lao vowel AM apart, and nothing puts it together again.
_SPLIT_VOWELS = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
_MAYBE_TYPOGRAPHY = regex.compile(r"\s{2,}|[^\p{ASCII}\p{L}\p{N}]")
_WORD_BEFORE, _WORD_AFTER = regex.compile(r"(?r)\S{0,4}"), regex.compile(r"\S{0,4}")


def normalize_letters(text: str) -> str:
    """Compose decomposed letters and replace letter variants. Symbols such as ² and ™ stay as typed."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _COMPATIBILITY_RUN.sub(lambda run: "".join(map(_plain_letter, run[0])), text))


def _plain_letter(character: str) -> str:
    return unicodedata.normalize("NFKC", character) if character.isalnum() else character


@lru_cache(1 << 12)
def plain_typography(typed: str) -> str | None:
    """What models are trained to see in place of a special space or punctuation mark; None for anything else."""
    if typed.isspace() or typed in "\u200b\u200c":
        return " "
    if typed in _INVISIBLE:
        return ""
    plain = unicodedata.normalize("NFKC", typed)
    is_variant = unicodedata.category(typed).startswith("P") or unicodedata.decomposition(typed).startswith("<wide>")
    return plain if plain != typed and (is_variant or typed in _SPLIT_VOWELS.values()) else None


def simplify_typography(text: str) -> str:
    return _MAYBE_TYPOGRAPHY.sub(lambda found: _or_same(found[0]), text)


def _or_same(typed: str) -> str:
    plain = plain_typography(typed)
    return typed if plain is None else plain


def restore_typography(translation: str, source: str) -> str:
    """Put back special spaces and marks, such as the one in `10 000`, where their surroundings came through."""
    for split, whole in _SPLIT_VOWELS.items():
        translation = translation.replace(split, whole)
    restored, position = [], 0
    for found in _MAYBE_TYPOGRAPHY.finditer(source):
        if (plain := _or_same(found[0])) == found[0]:
            continue
        before = simplify_typography(_WORD_BEFORE.match(source, 0, found.start())[0])  # type: ignore[index]
        after = simplify_typography(_WORD_AFTER.match(source, found.end())[0])  # type: ignore[index]
        start = translation.find(before + plain + after, max(0, position - len(before)))
        if start >= 0 and (before or after):
            restored += [translation[position : start + len(before)], found[0]]
            position = start + len(before) + len(plain)
    return "".join(restored) + translation[position:]
