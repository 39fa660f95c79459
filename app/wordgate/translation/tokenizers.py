"""Text to token ids and back. No state changes after loading, and no text can spell a control token."""

import json
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import sentencepiece
import tokenizers

from wordgate.engine.spec import ModelSpec

# Stands in decoded text where the model wrote its unknown token.
GAP = "\0"


class Tokenizer(ABC):
    targets: dict[str, frozenset[str]]  # by source language

    def __init__(self, folder: Path, spec: ModelSpec) -> None:
        self._vocabulary = json.loads((folder / "vocabulary.json").read_bytes())
        self.unknown_token: int = self._vocabulary["unknown_token"]
        self.end_token = spec.end_token
        self.carries = lru_cache(1 << 14)(self._carries)

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def decode(self, tokens: Sequence[int]) -> str:
        """The unknown token becomes GAP, and other control tokens are left out."""

    @abstractmethod
    def prefixes(self, source: str, target: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The tokens that name the language pair: before the source, and at the start of the output."""

    def _carries(self, character: str) -> bool:
        """Whether a character comes back from the vocabulary as it went in."""
        return character != GAP and unicodedata.normalize("NFC", self.decode(self.encode(character))) == character


class M2M100Tokenizer(Tokenizer):
    def __init__(self, folder: Path, spec: ModelSpec) -> None:
        super().__init__(folder, spec)
        self._splitter = sentencepiece.SentencePieceProcessor(model_proto=(folder / "sentencepiece.model").read_bytes())
        self._tokens: dict[str, int] = self._vocabulary["pieces"]
        self._pieces = {token: piece for piece, token in self._tokens.items()} | {self.unknown_token: GAP}
        self._languages: dict[str, int] = self._vocabulary["languages"]
        self.targets = dict.fromkeys(self._languages, frozenset(self._languages))

    def encode(self, text: str) -> list[int]:
        return [token for piece in self._splitter.encode(text, out_type=str) for token in self._known_tokens(piece)]

    def _known_tokens(self, piece: str) -> list[int]:
        """Some common pieces are missing from M2M100's vocabulary; shorter ones spell them."""
        tokens = []
        while piece:
            end = next((end for end in range(min(len(piece), 32), 0, -1) if piece[:end] in self._tokens), 1)
            tokens.append(self._tokens.get(piece[:end], self.unknown_token))
            piece = piece[end:]
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join("".join(self._pieces.get(token, "") for token in tokens).replace("▁", " ").split())

    def prefixes(self, source: str, target: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return (self._languages[source],), (self._languages[target],)


class T5Tokenizer(Tokenizer):
    def __init__(self, folder: Path, spec: ModelSpec) -> None:
        super().__init__(folder, spec)
        self._backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._prompts: dict[str, dict[str, list[int]]] = self._vocabulary["prompts"]
        if any_source := self._prompts.get("*"):
            self._prompts = dict.fromkeys(any_source, any_source)
        self.targets = {source: frozenset(prompts) for source, prompts in self._prompts.items()}

    def encode(self, text: str) -> list[int]:
        return list(self._backend.encode(text).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        # Conversion gave control tokens a leading space.
        pieces = [GAP if token == self.unknown_token else self._backend.id_to_token(token) or " " for token in tokens]
        return " ".join(self._backend.decoder.decode([piece for piece in pieces if piece[0] != " "]).split())

    def prefixes(self, source: str, target: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return tuple(self._prompts[source][target]), ()


def load_tokenizer(folder: Path, spec: ModelSpec) -> Tokenizer:
    return M2M100Tokenizer(folder, spec) if spec.family == "m2m_100" else T5Tokenizer(folder, spec)
