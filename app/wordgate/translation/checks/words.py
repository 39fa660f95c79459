"""What the checks count as a word, and as the same text."""

import unicodedata

import regex

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+")
_NOT_LETTER = regex.compile(r"\P{L}+")
_START_CHARACTERS = 10  # most translations differ from their source within these


def letters_of(text: str) -> str:
    return _NOT_LETTER.sub("", unicodedata.normalize("NFKD", text.casefold()))


def is_copy(source: str, translation: str) -> bool:
    first, second = letters_of(source[:_START_CHARACTERS]), letters_of(translation[:_START_CHARACTERS])
    if not (first.startswith(second) or second.startswith(first)):
        return False
    return source == translation or letters_of(source) == letters_of(translation)
