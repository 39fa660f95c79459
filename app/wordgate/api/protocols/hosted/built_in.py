"""The translator and the generator as the repository calls them, on the instance's private socket."""

import json
from collections import defaultdict
from contextlib import closing, suppress
from typing import Any

from gevent.pool import Pool
from gevent.server import StreamServer

from wordgate.api.http.validation import validate
from wordgate.api.http.waiting import CallerLeftError, stopping_on_hangup
from wordgate.api.protocols.native.generate import GenerateRequest
from wordgate.api.protocols.native.translate import TranslateRequest
from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.hosting.failures import to_failure
from wordgate.hosting.runner.connection import Connection
from wordgate.hosting.runner.messages import Request, Response, Tensor, join_elements, split_elements
from wordgate.runtime import Runtime
from wordgate.translation.documents import Notice


def serve(runtime: Runtime, listener: Any) -> StreamServer:
    def handle(connected: Any, _: object) -> None:
        with closing(Connection(connected)) as connection, suppress(ConnectionError, CallerLeftError):
            operation, arguments = connection.receive()
            try:
                with stopping_on_hangup(connected.fileno()):
                    reply = _OPERATIONS[operation](runtime, *arguments)
            except CallerLeftError:
                raise
            except Exception as error:
                reply = to_failure(error)
            connection.send(reply)

    server = StreamServer(listener, handle, spawn=Pool())
    server.start()
    return server


def _translate(runtime: Runtime, request: Request) -> Response:
    texts = _strings(request, "src_text")
    sources, targets = (_one_for_each(request, name, len(texts)) for name in ("src_lang", "tgt_lang"))
    known = {"model", "num_beams", "format", "glossary", "memory", "keep", "join_lines", "formality", "context"}
    options = _parameters(request, known)
    runtime.translation.check_size(texts)
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for i, pair in enumerate(zip(sources, targets, strict=True)):
        groups[pair].append(i)
    warnings: dict[int, list[Notice]] = {}
    for (source, target), indexes in groups.items():
        fields = {"src_text": [texts[i] for i in indexes], "src_lang": source, "tgt_lang": target}
        run = validate(TranslateRequest, options | fields, strict=False).translate(runtime, request.caller)
        for i, result in zip(indexes, run.results, strict=True):
            texts[i], warnings[i] = result.text, result.warnings
    return _response("translated", request.inputs["src_text"], texts, warnings)


def _generate(runtime: Runtime, request: Request) -> Response:
    service, prompts, most = runtime.generation, _strings(request, "prompt"), runtime.settings.max_streams
    if len(prompts) > most:
        raise TooLargeError.over(len(prompts), "prompts", most, "MAX_STREAMS")
    known = GenerateRequest.model_fields.keys() - {
        "prompt",
        "messages",
        "reasoning_effort",
        "stream",
        "stream_reasoning",
    }
    options = validate(GenerateRequest, _parameters(request, known), strict=False).options_for(runtime, request.caller)
    generations = [service.prepare(prompt, options, request.caller) for prompt in prompts]
    with service.running(generations, request.caller) as answers:
        texts = ["".join(delta for delta in deltas if isinstance(delta, str)) for deltas in answers]
    warnings = {i: each.answer.warnings for i, each in enumerate(generations)}
    response = _response("generated_text", request.inputs["prompt"], texts, warnings)
    response.parameters["finish_reason"] = ",".join(each.answer.finish_reason for each in generations)
    return response


_OPERATIONS: dict[str, Any] = {"states": Runtime.built_in_states, "translate": _translate, "generate": _generate}


def _parameters(request: Request, known: Any) -> dict[str, Any]:
    """An ensemble hands its parameters to every step, so the rest are not ours to refuse."""
    return {name: value for name, value in request.parameters.items() if name in known}


def _strings(request: Request, name: str) -> list[str]:
    try:
        return [element.decode() for element in split_elements(request.inputs[name].data)]
    except UnicodeDecodeError:
        raise BadInputError(f"input '{name}' is not valid UTF-8", "bad_encoding") from None


def _one_for_each(request: Request, name: str, count: int) -> list[str]:
    values = _strings(request, name) if name in request.inputs else ["auto"]
    if len(values) not in (1, count):
        raise BadInputError(f"input '{name}' must have one element, or one for each of src_text's {count}")
    return values if len(values) == count else values * count


def _response(name: str, like: Tensor, texts: list[str], warnings: dict[int, list[Notice]]) -> Response:
    listed = [{**vars(notice), "index": i} for i, notices in sorted(warnings.items()) for notice in notices]
    tensor = like._replace(data=join_elements(text.encode() for text in texts))
    return Response({name: tensor}, {"warnings": json.dumps(listed)} if listed else {})
