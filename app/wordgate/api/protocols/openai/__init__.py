"""OpenAI's API."""

from typing import Any

from wordgate.api.http.protocol import Protocol
from wordgate.api.protocols.openai import routes
from wordgate.api.protocols.openai.responses import routes as responses
from wordgate.api.protocols.openai.responses.fields import SEND_THE_HISTORY
from wordgate.core.errors import WordgateError


def _error_body(status: int, message: str, error: WordgateError) -> dict[str, Any]:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": error.field, "code": error.code}}


PROTOCOL = Protocol(
    name="openai",
    routes=(routes.routes, responses.routes),
    owns=lambda path: path.startswith("/v1/"),
    error_body=_error_body,
    not_found_hints={
        "/v1/responses/": "Only POST /v1/responses is served. This server keeps no responses, so there are none to "
        f"fetch, cancel or delete. {SEND_THE_HISTORY}.",
        "/v1/conversations": f"This server keeps no conversations. {SEND_THE_HISTORY} of POST /v1/responses.",
    },
    model_routes=dict.fromkeys(("/v1/chat/completions", "/v1/completions", "/v1/responses"), "generate"),
)
