"""What /openapi.json says of each built-in route. Every example must succeed as it stands."""

from wordgate.api.protocols import libretranslate
from wordgate.api.protocols.deepl import deeplx
from wordgate.api.protocols.deepl.routes import DeepLRequest
from wordgate.api.protocols.native.generate import GenerateRequest
from wordgate.api.protocols.native.translate import TranslateRequest
from wordgate.api.protocols.openai.fields import ChatRequest, CompletionRequest
from wordgate.api.protocols.openai.responses.fields import ResponseRequest
from wordgate.api.protocols.openapi import shapes
from wordgate.api.protocols.openapi.route import Route, Shape, query
from wordgate.api.protocols.openapi.stored import STORED_ROUTES

_MORNING, _HELLO = "Good morning.", [{"role": "user", "content": "Name a colour."}]
_STREAMS = ("application/json", "text/event-stream")
_PAIR = (query("src_lang"), query("tgt_lang"))
_SIDE = query("type", {"enum": ["source", "target"]})

_TEXT = Shape("Wordgate's request", TranslateRequest, shapes.Translated, {"src_text": _MORNING, "tgt_lang": "de"})
_LIBRE = Shape(
    "LibreTranslate's request",
    libretranslate.LibreRequest,
    libretranslate.LibreTranslated,
    {"q": _MORNING, "target": "de"},
)
_DEEPL = Shape("DeepL's request", DeepLRequest, None, {"text": [_MORNING], "target_lang": "DE"})
_DEEPLX = Shape(
    "DeepLX's request", deeplx.DeepLXRequest, deeplx.DeepLXTranslated, {"text": _MORNING, "target_lang": "DE"}
)
_FILE = Shape(
    "Request", shapes.FileUpload, shapes.TranslatedFile, {"file": f"# {_MORNING}\n", "tgt_lang": "de"}, "notes.md"
)
_GLOSSARY = Shape(
    "Request",
    shapes.GlossaryUpload,
    shapes.ParsedGlossary,
    {"file": "English,German\nhouse,Villa\n", "tgt_lang": "de"},
    "terms.csv",
)
_DETECT = Shape("Request", libretranslate.DetectRequest, None, {"q": _MORNING})
_GENERATE = Shape(
    "Request, with either messages or a prompt",
    GenerateRequest,
    shapes.Generated,
    {"messages": _HELLO, "max_new_tokens": 32},
)
_CHAT = Shape("Request", ChatRequest, shapes.Completion, {"messages": _HELLO, "max_tokens": 32})
_COMPLETION = Shape("Request", CompletionRequest, shapes.Completion, {"prompt": "Once upon a time"})
_RESPONSE = Shape(
    "Request", ResponseRequest, shapes.ModelResponse, {"input": "Name a colour.", "max_output_tokens": 32}
)

GENERATOR_BY_NAME = "/v1/models/{name}"
ROUTES = (
    Route("post", "/translate", "Translate text", "translate", (_TEXT, _LIBRE, _DEEPLX), answer_types=_STREAMS),
    Route("post", "/", "Translate text, with Wordgate's request only", "translate", (_TEXT,), answer_types=_STREAMS),
    Route(
        "post",
        "/translate/file",
        "Translate a file; a PDF becomes a docx",
        "translate",
        (_FILE,),
        answer_types=("*/*",),
    ),
    Route("post", "/glossary/parse", "Read a glossary file", None, (_GLOSSARY,)),
    Route("post", "/detect", "Name a text's language", "translate", (_DETECT,)),
    Route("get", "/languages", "The languages, and the pairs that can be served", "translate"),
    Route("get", "/translators", "The translators, and the routes for a pair", "translate", parameters=_PAIR),
    Route("post", "/generate", "Continue a prompt or a chat", "generate", (_GENERATE,), answer_types=_STREAMS),
    Route("post", "/v1/chat/completions", "OpenAI: chat completions", "generate", (_CHAT,), answer_types=_STREAMS),
    Route("post", "/v1/completions", "OpenAI: completions", "generate", (_COMPLETION,), answer_types=_STREAMS),
    Route("post", "/v1/responses", "OpenAI: responses, with no state", "generate", (_RESPONSE,), answer_types=_STREAMS),
    Route("get", "/v1/models", "OpenAI: the generator's name"),
    Route("get", GENERATOR_BY_NAME, "OpenAI: the generator, by name", "generate"),
    Route("post", "/v2/translate", "DeepL: translate text", "translate", (_DEEPL,)),
    Route(
        "get",
        "/v2/translate",
        "DeepL: translate text, with the same fields in the query",
        "translate",
        parameters=(query("text", example=_MORNING), query("target_lang", example="DE"), query("source_lang")),
    ),
    Route("post", "/v1/translate", "DeepLX, and DeepL's first version: translate text", "translate", (_DEEPLX, _DEEPL)),
    Route("get", "/v1/languages", "DeepL's first version: the languages", "translate", parameters=(_SIDE,)),
    Route("get", "/v2/languages", "DeepL: the languages", "translate", parameters=(_SIDE,)),
    Route("get", "/v3/languages", "DeepL: the languages of a resource", "translate", parameters=(query("resource"),)),
    Route("get", "/v2/glossary-language-pairs", "DeepL: the pairs that a glossary may have"),
    Route("get", "/v2/usage", "DeepL: usage; nothing is counted"),
    *STORED_ROUTES,
    Route("get", "/frontend/settings", "LibreTranslate: what this server offers", "translate"),
    Route("get", "/health", "Readiness, for LibreTranslate's clients"),
    Route("get", "/health/live", "Whether the worker runs"),
    Route("get", "/health/ready", "Whether the models serve", parameters=(query("model"),)),
    Route("get", "/metrics", "Prometheus metrics", answer_types=("text/plain",)),
    Route("get", "/openapi.json", "This description"),
)
