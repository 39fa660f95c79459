"""The requests of DeepL's glossary routes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from wordgate.api.protocols.deepl.entries import CONTROLS, EntriesFormat, read_entries
from wordgate.api.protocols.deepl.fields import DeepLFields
from wordgate.api.protocols.store_fields import language_pair
from wordgate.core.errors import BadInputError
from wordgate.store.records import MAX_PAIRS
from wordgate.translation.documents import Notice
from wordgate.translation.glossary.dictionaries import Pair

MAX_NAME_BYTES = 1024  # as in DeepL
_NAME = f"one line of text, of 1 to {MAX_NAME_BYTES} bytes"
_DICTIONARIES = f"a list of up to {MAX_PAIRS} objects with source_lang, target_lang, entries and entries_format"
_FORM_DICTIONARY = re.compile(r"dictionaries\[(\d{1,4})\](?:\.(\w+)|\[(\w+)\])")


def _checked_name(name: str) -> str:
    if not name.strip() or len(name.encode()) > MAX_NAME_BYTES or CONTROLS.search(name):
        raise ValueError(_NAME)
    return name


Name = Annotated[str, AfterValidator(_checked_name)]


class PairFields(DeepLFields):
    source_lang: str = Field(description='a language code such as "en"')
    target_lang: str = Field(description='a language code such as "de"')

    def pair(self) -> Pair:
        return language_pair(self.source_lang, self.target_lang, ("source_lang", "target_lang"))


class DictionaryFields(PairFields):
    entries: str = Field(description="a string with a term and its translation on each line")
    entries_format: EntriesFormat = Field("tsv", description='"tsv" or "csv"')


DictionaryList = Annotated[list[DictionaryFields], Field(max_length=MAX_PAIRS, fail_fast=True)]


class V2Glossary(DictionaryFields):
    name: Name = Field(description=_NAME)


class V3Glossary(DeepLFields):
    name: Name = Field(description=_NAME)
    dictionaries: DictionaryList = Field(min_length=1, description=f"{_DICTIONARIES}, and have at least one")


class GlossaryChange(DeepLFields):
    name: Name | None = Field(None, description=_NAME)
    dictionaries: DictionaryList | None = Field(None, description=_DICTIONARIES)


def read_dictionaries(given: Iterable[DictionaryFields]) -> tuple[dict[Pair, dict[str, str]], list[Notice]]:
    """Raises a WordgateError."""
    terms: dict[Pair, dict[str, str]] = {}
    warnings: list[Notice] = []
    for each in given:
        if (pair := each.pair()) in terms:
            message = f"dictionaries has two from {pair[0]} to {pair[1]}. Join them."
            raise BadInputError(message, "invalid_field", "dictionaries")
        read = read_entries(each.entries, each.entries_format, pair)
        terms[pair] = read.terms
        warnings += read.warnings
    return terms, warnings


def nest_dictionaries(fields: dict[str, Any]) -> dict[str, Any]:
    """A form, as DeepL's client for Node sends, has `dictionaries[0].entries`. PHP writes `[0][entries]`."""
    others: dict[str, Any] = {}
    numbered: dict[int, dict[str, Any]] = defaultdict(dict)
    for name, value in fields.items():
        if "dictionaries" not in fields and (found := _FORM_DICTIONARY.fullmatch(name)):
            numbered[int(found[1])][found[2] or found[3]] = value
        else:
            others[name] = value
    return others | ({"dictionaries": list(numbered.values())} if numbered else {})
