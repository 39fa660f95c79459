"""Each token's bytes, as llguidance sees them."""

import json
import re
from functools import lru_cache

from llguidance import LLTokenizer, TokenizerWrapper
from tokenizers import Tokenizer

from wordgate.core.errors import BadInputError


@lru_cache(2)
def load_token_table(
    tokenizer: Tokenizer, vocabulary: int, ends: tuple[int, ...], markers: tuple[tuple[int, str], ...]
) -> LLTokenizer:
    """Slow. The added tokens in `markers` are ordinary text in it, so a grammar need not know how they are spelt."""
    text = tokenizer.to_str()
    # A tokenizer may have a padding token that the model lacks, and a model may have rows that are no token.
    size = max([vocabulary, *(token["id"] + 1 for token in json.loads(text)["added_tokens"])])
    try:
        plain = LLTokenizer(text, n_vocab=size, eos_token=list(ends))
    except ValueError as error:
        message = f"This model's tokenizer does not allow schemas, tools or log-probabilities: {error}"
        raise BadInputError(message, "invalid_field") from None
    return LLTokenizer(TokenizerWrapper(_MarkersAsText(plain, dict(markers))), eos_token=list(ends))


class _MarkersAsText:
    """In the shape that TokenizerWrapper takes."""

    bos_token_id = None

    def __init__(self, plain: LLTokenizer, markers: dict[int, str]) -> None:
        self._plain, self._ids = plain, {text.encode(): id for id, text in markers.items()}
        longest_first = b"|".join(map(re.escape, sorted(self._ids, key=len, reverse=True)))
        self._marker = re.compile(b"(%s)" % (longest_first or b"(?!)"))
        ids = range(plain.vocab_size)
        self.eos_token_id = plain.eos_token
        self.tokens = [markers[id].encode() if id in markers else plain.decode_bytes([id]) for id in ids]
        self.special_token_ids = [id for id in ids if plain.is_special_token(id) and id not in markers]

    def __call__(self, text: bytes) -> list[int]:
        tokens = []
        for piece in self._marker.split(text):
            tokens += [self._ids[piece]] if piece in self._ids else self._as_text(piece)
        return tokens

    def _as_text(self, text: bytes) -> list[int]:
        """A schema's constant may spell a special token, which the grammar would then refuse."""
        tokens = self._plain.tokenize_bytes(text)
        return self._plain.greedy_tokenize(text.decode()) if any(map(self._plain.is_special_token, tokens)) else tokens
