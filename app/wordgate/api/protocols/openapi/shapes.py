"""The shapes in /openapi.json that no validator describes: answers, errors and uploads."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from wordgate.api.protocols.deepl.documents import DocumentRequest
from wordgate.api.protocols.generation_fields import CalledFunction, ToolCall
from wordgate.api.protocols.libretranslate.fields import LibreOptions
from wordgate.api.protocols.native.exchange import ImportRequest
from wordgate.api.protocols.native.files import FileRequest
from wordgate.api.protocols.native.glossaries import GlossaryRequest
from wordgate.store.jobs.records import State
from wordgate.translation.formats.registry import formats_by_suffix

_FOLDER = "where a platform expects a translation that keeps its name, as `values-de` or `de.lproj`"


class Location(BaseModel):
    line: int | None = None
    key: str | None = Field(None, description="a string's name or path, or a catalogue's msgid after any context")
    cue: int | None = None
    paragraph: int | None = None
    slide: int | None = None
    page: int | None = Field(None, description="of a PDF")
    sheet: str | None = None
    cell: str | None = Field(None, description="as in `B3`")
    column: int | None = Field(None, description="of a CSV or TSV file, from 1")
    part: str | None = Field(None, description="outside the body, as `header` or `notes`; or a file in an EPUB")


class Notice(BaseModel):
    code: str
    message: str
    index: int | None = None
    source: str | None = Field(None, description="the sentence that it is about, if it is about one")
    translated: str | None = None
    location: Location | None = None
    serious: bool | None = Field(None, description="whether the sentence's meaning may be wrong")
    back_translation: str | None = Field(None, description="with `back_translate`")


class Match(BaseModel):
    source: str
    target: str
    score: float = Field(description="the share of words that they have in common")


class Tagged(BaseModel):
    source: str
    translated: str


class Segment(BaseModel):
    index: int
    location: Location | None
    source: str
    translated: str
    confidence: float | None = Field(ge=0, le=1, description="null where an engine gives none")
    origin: str = Field(description="the models that wrote it, or `memory`")
    warnings: list[Notice]
    matches: list[Match] | None = Field(None, description="a memory's entries that are like it, and were not used")
    tagged: Tagged | None = Field(None, description="with `memory` or `corrections`: the form in which to correct it")


class Translated(BaseModel):
    translated: str | list[str | None] = Field(description="null for an item that `skip_failed` left out")
    src_lang: str | list[str]
    model: str = Field(description="the models that ran, joined by ` + `")
    warnings: list[Notice]
    segments: list[Segment] | None = Field(None, description="one for each sentence, with `details`")


class TranslatedFile(BaseModel):
    """The answer with `details`. Without it, the body is the file."""

    filename: str
    folder: str | None = Field(description=_FOLDER)
    content_type: str
    content: str = Field(description="the file, in base64")
    src_lang: str
    model: str
    warnings: list[Notice]
    segments: list[Segment]


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class Generated(BaseModel):
    generated_text: str
    reasoning: str | None = None
    finish_reason: Literal["stop", "length"]
    usage: Usage
    model: str
    original_text: str | None = None
    warnings: list[Notice] | None = None


class AnswerMessage(BaseModel):
    role: Literal["assistant"]
    content: str | None = Field(description="null if the model only called tools")
    refusal: None
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    function_call: CalledFunction | None = Field(None, description="in place of `tool_calls`, with `functions`")


class CompletionChoice(BaseModel):
    index: int
    message: AnswerMessage | None = Field(None, description="of a chat")
    text: str | None = Field(None, description="of a completion")
    logprobs: dict[str, Any] | None = Field(description="null unless they are asked for")
    finish_reason: Literal["stop", "length", "tool_calls", "function_call"]
    original_text: str | None = Field(None, description="the English, with `lang`")
    warnings: list[Notice] | None = None


class CompletionUsage(Usage):
    total_tokens: int
    prompt_tokens_details: dict[str, int] = Field(description="`cached_tokens` were not computed again")


class Completion(BaseModel):
    id: str
    object: str
    created: int
    model: str
    choices: list[CompletionChoice]
    usage: CompletionUsage


class ResponseUsage(BaseModel):
    input_tokens: int
    input_tokens_details: dict[str, int] = Field(description="`cached_tokens` were not computed again")
    output_tokens: int
    output_tokens_details: dict[str, int] = Field(description="`reasoning_tokens`")
    total_tokens: int


class ModelResponse(BaseModel):
    """It also repeats the request's options."""

    id: str
    object: Literal["response"]
    created_at: int
    model: str
    status: Literal["completed", "incomplete"]
    incomplete_details: dict[str, str] | None
    output: list[dict[str, Any]] = Field(description="items of the types `reasoning`, `message` and `function_call`")
    usage: ResponseUsage
    store: Literal[False]
    original_text: str | None = Field(None, description="the English, with `lang`")
    warnings: list[Notice] | None = None


class Error(BaseModel):
    error: str
    code: str
    field: str | None = Field(None, description="the request's field that is at fault, if it is one")


class OpenAIErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class OpenAIError(BaseModel):
    error: OpenAIErrorDetail


class FileUpload(FileRequest):
    file: bytes = Field(description=f"a file whose name ends in one of {', '.join(formats_by_suffix())}")


class GlossaryUpload(GlossaryRequest):
    file: bytes = Field(
        description="a table of terms and their translations, such as CSV or TSV, a JSON object, or TBX"
    )


class ParsedGlossary(BaseModel):
    glossary: dict[str, str] = Field(description="as the field `glossary` of /translate takes it")
    warnings: list[Notice]


class MemoryUpload(ImportRequest):
    file: bytes


class DocumentUpload(DocumentRequest):
    file: bytes


class LibreUpload(LibreOptions):
    file: bytes


class Added(BaseModel):
    added: int
    replaced: int
    entries: int = Field(description="in the memory now")
    warnings: list[Notice] | None = Field(None, description="of an import: what was left out, and why")


class Job(BaseModel):
    id: str
    state: State
    progress: float = Field(ge=0, le=1)
    filename: str
    folder: str | None = Field(None, description=_FOLDER)
    created: str
    expires: str | None = Field(description="once it has ended")


class DeepLError(BaseModel):
    message: str


class DeepLXError(BaseModel):
    code: int = Field(description="the status")
    message: str


class PlainError(BaseModel):
    error: str
