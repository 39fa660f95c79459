"""Make terms come out as the caller gives them."""

from collections.abc import Mapping

import regex

from wordgate.errors import BadInputError
from wordgate.translation.normalizing import normalize_letters
from wordgate.translation.stand_ins import ANY, StandIns

MAX_TERMS = 5000
MAX_TERM_CHARACTERS = 200

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACED_LETTER = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}\p{{Hangul}}]]")
_HANGUL = regex.compile(r"\p{Hangul}")
# What Korean joins to a noun: particles, the copula, and the verbs "do" and "become".
_PARTICLES = regex.compile(
    r"(?:은|는|이|가|을|를|의|에게|에|께|한테|서|으로|로|써|와|과|랑|도|만큼|만|부터|까지|보다|처럼|같이|마다|밖에|뿐|조차|마저|대로"
    r"|나|든지|든|라고|라는|라도|라면|란|며|요|야|들|님){0,5}(?:(?:입니|인[가데지]|이[다고었에지면]|예요|였|[하해했합할한되돼됐됩될된])\p{Hangul}*+|인)?"
    r"(?!\p{Hangul})"
)
_TOKEN = regex.compile(rf"(?V1){_SPACED_LETTER.pattern}++|\S")
_SPACES = regex.compile(r"[^\S\r\n]+")


class Glossary:
    """Letter case is ignored, unless a term is in capitals or two differ only in it. The longest term wins."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        """Raises BadInputError."""
        self._exact = {_plain(" ".join(normalize_letters(term).split())): given for term, given in terms.items()}
        for term, given in self._exact.items():
            if not term or not given.strip() or max(len(term), len(given)) > MAX_TERM_CHARACTERS or ANY.search(given):
                message = (
                    f"In the glossary, {term[:40]!r} and its translation must each be text of 1 to 200 characters."
                )
                raise BadInputError(message, "invalid_field", "glossary")
        self._folded = {term.casefold(): given for term, given in reversed(self._exact.items()) if not term.isupper()}
        # Every term's first token, first two, and so on, so that a search stops as soon as no term can follow.
        self._beginnings = {term[: token.end()].casefold() for term in self._exact for token in _TOKEN.finditer(term)}

    def hide(self, text: str, stand_ins: StandIns) -> str:
        if not self._exact:
            return text
        for character, original in stand_ins.originals.items():  # a term such as user_name was taken for code
            stand_ins.originals[character] = self._exact.get(str(original), original)
        text, parts, position = normalize_letters(text), [], 0
        for token in _TOKEN.finditer(text):
            start = token.start()
            if start >= position and (found := self._longest_term(text, start)):
                parts += [text[position:start], stand_ins.word(found[1])]
                position = found[0]
        return "".join(parts) + text[position:]

    def _longest_term(self, text: str, start: int) -> tuple[int, str] | None:
        if start and _HANGUL.match(text, start) and _HANGUL.match(text, start - 1):
            return None
        longest = None
        for token in _TOKEN.finditer(text, start):
            term = _plain(text[start : token.end()])
            if term.casefold() not in self._beginnings:
                break
            given = self._exact.get(term) or self._folded.get(term.casefold())
            if given and (not _HANGUL.match(term[-1]) or _PARTICLES.match(text, token.end())):
                longest = token.end(), given
        return longest


def _plain(term: str) -> str:
    return _SPACES.sub(" ", term).replace("’", "'")
