"""Memories, and their entries one by one."""

from typing import Any

from flask import Blueprint, Response, jsonify, request
from pydantic import BaseModel, ConfigDict, Field

from wordgate.api.http.body import read_body, refuse_body
from wordgate.api.http.owners import current_owner, private_blueprint
from wordgate.api.protocols.store_fields import ENTRIES, Entries, language_pair, language_tag, read_query, texts_of
from wordgate.core.errors import BadInputError
from wordgate.runtime import Runtime
from wordgate.store.records import Filter
from wordgate.translation.memory.entries import Entry

MAX_PAGE = 1000


class EntriesRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    src_lang: str = Field(description='a language code such as "en"')
    tgt_lang: str = Field(description='a language code such as "de"')
    entries: Entries = Field(description=ENTRIES)


class EditRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str | None = Field(None, description="a string")
    target: str | None = Field(None, description="a string")


class FilterQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    src_lang: str = Field("", description='a language code such as "en"')
    tgt_lang: str = Field("", description='a language code such as "de"')
    q: str = Field("", max_length=1000, pattern=r"^[^\x00]*$", description="text of up to 1000 characters")

    def filter(self) -> Filter:
        source = language_tag(self.src_lang, "src_lang") if self.src_lang else None
        return Filter(source, language_tag(self.tgt_lang, "tgt_lang") if self.tgt_lang else None, self.q)


class PageQuery(FilterQuery):
    after: int = Field(0, ge=0, description="the `next` of the page before")
    limit: int = Field(100, ge=1, le=MAX_PAGE, description=f"a whole number from 1 to {MAX_PAGE}")


def routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = private_blueprint("memories"), runtime.store, runtime.settings

    @blueprint.get("/memories")
    def all_memories() -> Response:
        return jsonify(memories=list(map(vars, store.memories.summaries(current_owner(settings)))))

    @blueprint.get("/memories/<name>")
    def one_memory(name: str) -> Response:
        return jsonify(vars(store.memories.summary(current_owner(settings), name)))

    def refuse_fields(advice: str) -> None:
        refuse_body(settings, advice)
        if request.args:
            raise BadInputError(f"This route takes no query. {advice}", "unknown_field")

    @blueprint.put("/memories/<name>")
    def make(name: str) -> Response:
        refuse_fields("It makes an empty memory, for any languages. POST /memories/NAME/entries adds to it.")
        store.memories.add(current_owner(settings), name, ())
        return one_memory(name)

    @blueprint.delete("/memories/<name>")
    def delete(name: str) -> Response:
        refuse_fields("It deletes the whole memory. DELETE /memories/NAME/entries/ID deletes an entry.")
        store.memories.delete(current_owner(settings), name)
        return Response(status=204)

    @blueprint.get("/memories/<name>/entries")
    def page(name: str) -> Response:
        asked = read_query(PageQuery)
        found = store.memories.page(current_owner(settings), name, asked.filter(), asked.after, asked.limit + 1)
        shown = found[: asked.limit]
        return jsonify(
            entries=[_describe(*each) for each in shown], next=shown[-1][0] if found[asked.limit :] else None
        )

    @blueprint.post("/memories/<name>/entries")
    def add(name: str) -> Response:
        owner, asked = current_owner(settings), read_body(EntriesRequest, settings)
        pair = language_pair(asked.src_lang, asked.tgt_lang)
        return jsonify(
            vars(store.memories.add(owner, name, [Entry(*pair, *each) for each in texts_of(asked.entries, "entries")]))
        )

    @blueprint.patch("/memories/<name>/entries/<int:entry>")
    def edit(name: str, entry: int) -> Response:
        owner, asked = current_owner(settings), read_body(EditRequest, settings)
        if asked.source is None and asked.target is None:
            raise BadInputError("Send the entry's new source, its new target, or both.", "missing_field", "target")
        return jsonify(_describe(entry, store.memories.edit(owner, name, entry, asked.source, asked.target)))

    @blueprint.delete("/memories/<name>/entries/<int:entry>")
    def delete_entry(name: str, entry: int) -> Response:
        store.memories.delete_entry(current_owner(settings), name, entry)
        return Response(status=204)

    return blueprint


def _describe(entry_id: int, entry: Entry) -> dict[str, Any]:
    return {"id": entry_id, **entry._asdict()}
