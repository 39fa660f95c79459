import json
from datetime import date
from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field

from tests.generation.tools import templates
from tests.generation.tools.templates import HERMES, LLAMA3
from wordgate.core.errors import BadInputError
from wordgate.generation.request import CallArguments, Tool, Tools
from wordgate.generation.token_table import load_token_table
from wordgate.generation.tools.grammar import MAX_CALLS


def taking(name="f", strict=False, **properties):
    return Tool(name, None, {"type": "object", "properties": properties, "required": list(properties)}, strict)


WEATHER = taking("weather", city={"type": "string", "maxLength": 30})
OFFERED = [WEATHER, Tool("weather_now", "Takes nothing.", {})]
AUTO, REQUIRED = Tools(OFFERED), Tools(OFFERED, "required")
AWKWARD = {"city": 'Tromsø "}" </tool_call> \\'}
FIRST = json.dumps(AWKWARD, ensure_ascii=False)


def hermes(name="weather", arguments='{"city": "Oslo"}'):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


TWO_CALLS = {
    "HERMES": hermes(arguments=FIRST) + "\n" + hermes("weather_now", "{}"),
    "MISTRAL_LIST": f'[TOOL_CALLS] [{{"name": "weather", "arguments": {FIRST}}}, '
    f'{{"name": "weather_now", "arguments": {{}}}}]',
    "MISTRAL_ARGS": f"[TOOL_CALLS]weather[ARGS]{FIRST}[TOOL_CALLS]weather_now[ARGS]{{}}",
    "HUNYUAN": f"<tool_calls><tool_call>weather\n```json\n{FIRST}\n```</tool_call>\n"
    "<tool_call>weather_now\n```json\n{}\n```</tool_call></tool_calls>",
    "UNSEEN": f"<use>weather<with>{FIRST}</use> and <use>weather_now<with>{{}}</use>",
}
TWO_CALLS |= dict.fromkeys(["QWEN3", "STRICT", "PYTHONIC"], TWO_CALLS["HERMES"])


@pytest.mark.parametrize("kind", ["spelt", "added", "special", "pieces"])
@pytest.mark.parametrize("name", TWO_CALLS)
def test_calls_are_read_in_the_format_of_the_template(write, name, kind):
    script = TWO_CALLS[name].replace("</tool_call> \\", "</tool_call > \\")
    expected = [("weather", {"city": AWKWARD["city"].replace(">", " >")}), ("weather_now", {})]
    for tools, text in ((AUTO, "I will look."), (AUTO, ""), (REQUIRED, "")):
        written = write(getattr(templates, name), f"{text}\n{script}".lstrip(), kind=kind, tools=tools)
        assert written.followed
        assert (written.answer.text, written.calls, written.answer.finish_reason) == (text, expected, "tool_calls")
        assert len({call.id for call in written.answer.tool_calls}) == 2


@pytest.mark.parametrize("kind", ["spelt", "special"])
def test_arguments_stream_and_may_hold_markers_and_stop_strings(write, kind):
    written = write(HERMES, "See Tr" + hermes(arguments=FIRST), kind=kind, tools=AUTO, stop="Trom")
    assert (written.answer.text, written.calls) == ("See Tr", [("weather", AWKWARD)])
    assert sum(isinstance(delta, CallArguments) for delta in written.deltas) > 5


def test_a_call_that_begins_as_every_turn_ends_does_not_make_text_a_call(write):
    template = HERMES.replace("<tool_call>", "<|end|>\n<|turn|>call")
    answer = write(template, "It is cold.", tools=AUTO).answer
    assert (answer.text, answer.tool_calls, answer.finish_reason) == ("It is cold.", [], "stop")
    assert write(template, hermes(), tools=AUTO).calls == [("weather", {"city": "Oslo"})]


def test_log_probabilities_spell_special_tokens_and_need_one_table_for_any_end_token(write):
    write(HERMES, "It", top_logprobs=0)
    loads = load_token_table.cache_info().misses
    answer = write(HERMES, "It<|turn|>", top_logprobs=0, eos_token_id=5, max_new_tokens=2).answer
    assert [token.utf8 for token in answer.logprobs] == [b"It", b"<|turn|>"]
    assert load_token_table.cache_info().misses == loads


def test_a_stop_string_before_a_call_ends_the_answer(write):
    answer = write(HERMES, "It is cold. " + hermes(), tools=AUTO, stop="cold").answer
    assert (answer.text, answer.tool_calls, answer.finish_reason) == ("It is ", [], "stop")


@pytest.mark.parametrize(
    "text", ["It is cold.\n", " a <tool_cal", '{"nam', '{"age": 1}', 'As {"name": "weather"', "<thin"]
)
@pytest.mark.parametrize("template", [HERMES, LLAMA3], ids=["hermes", "llama3"])
def test_text_that_is_no_call_is_kept_whole(write, template, text):
    answer = write(template, text, tools=AUTO).answer
    assert (answer.text, answer.tool_calls, answer.finish_reason) == (text, [], "stop")


@pytest.mark.parametrize("before", ["", "<|python_tag|>"])
def test_a_call_without_a_marker_is_the_whole_answer(write, before):
    written = write(LLAMA3, before + '{"name": "weather", "parameters": {"city": "Oslo"}}', tools=AUTO)
    assert written.followed
    assert (written.answer.text, written.calls) == ("", [("weather", {"city": "Oslo"})])


@pytest.mark.parametrize("kind", ["spelt", "special"])
@pytest.mark.parametrize("name", ["HERMES", "LLAMA3", "MISTRAL_ARGS", "HUNYUAN", "CODER", "GLM"])
def test_once_a_call_begins_a_model_that_writes_at_random_is_held_to_the_tools(write, name, kind):
    tools = [
        taking("a", n={"enum": [1, 2]}),
        taking("ab", flag={"type": "boolean"}, text={"type": "string", "maxLength": 4}),
    ]
    begun = {"LLAMA3": '{"name": "zz', "MISTRAL_ARGS": "[TOOL_CALLS]zz", "HUNYUAN": "<tool_calls>zz"}.get(
        name, "<tool_call>zz"
    )
    for draw in range(4):
        for choice, script in (("auto", begun), ("required", "No.")):
            options = {"tools": Tools(tools, choice), "max_new_tokens": 3000, "reasoning_effort": "none"}
            written = write(getattr(templates, name), script, kind=kind, draw=draw, **options)
            assert (written.answer.finish_reason, written.answer.text) == ("tool_calls", "")
            for called, arguments in written.calls:
                jsonschema.validate(arguments, {tool.name: tool.parameters for tool in tools}[called])


def test_how_many_calls_may_be_made(write):
    def called(count, tools):
        script = "\n".join([hermes("weather_now", "{}")] * count)
        return [name for name, _ in write(HERMES, script, tools=tools, max_new_tokens=4000).calls]

    assert len(called(MAX_CALLS + 1, AUTO)) == MAX_CALLS
    assert called(2, Tools(OFFERED, parallel=False)) == ["weather_now"]
    assert called(2, Tools(OFFERED, "required", "weather")) == ["weather"]


def test_with_none_the_model_is_not_shown_the_tools(write):
    written = write(HERMES, "It is cold.", tools=Tools(OFFERED, "none"))
    assert "weather" not in written.prompt
    assert written.answer.text == "It is cold."


def test_a_call_that_is_cut_off_ends_for_length_and_leaks_no_markup(write):
    whole = write(HERMES, hermes(), kind="spelt", tools=REQUIRED).answer
    seen = set()
    for limit in range(1, whole.completion_tokens):
        answer = write(HERMES, hermes(), kind="spelt", tools=REQUIRED, max_new_tokens=limit).answer
        assert (answer.finish_reason, answer.text) == ("length", "")
        assert all(whole.tool_calls[0].arguments.startswith(call.arguments) for call in answer.tool_calls)
        seen.add(len(answer.tool_calls))
    assert seen == {0, 1}


@pytest.mark.parametrize("template", [HERMES, LLAMA3], ids=["hermes", "llama3"])
def test_with_a_schema_the_answer_is_a_call_or_the_json(write, template):
    options = {"tools": AUTO, "json_schema": {"const": {"name": "<tool_call>"}}}
    call = hermes() if template == HERMES else '{"name": "weather", "parameters": {"city": "Oslo"}}'
    assert write(template, call, **options).calls == [("weather", {"city": "Oslo"})]
    answer = write(template, "It is cold.", **options).answer
    assert (json.loads(answer.text), answer.tool_calls, answer.finish_reason) == ({"name": "<tool_call>"}, [], "stop")


class Stop(BaseModel):
    day: date
    by: Literal["rail", "sea"] = "rail"
    then: "Stop | None" = None


class Trip(BaseModel):
    stops: list[Stop] = Field(description="In order.", min_length=1)
    pattern: int | None = None


@pytest.mark.parametrize(("model", "arguments"), [(Trip, '{"stops": [STOP]}'), (Stop, "STOP")])
def test_pydantics_schemas_are_held_in_full(write, model, arguments):
    tools = Tools([WEATHER, Tool("f", None, model.model_json_schema())])
    good = arguments.replace("STOP", '{"day": "2024-02-03", "then": {"day": "2024-02-04", "by": "sea"}}')
    written = write(HERMES, hermes("f", good), tools=tools)
    assert (written.calls, written.answer.warnings) == ([("f", json.loads(good))], [])
    for bad in (good.replace("sea", "air"), good.replace("02-03", "13-03")):
        assert not write(HERMES, hermes("f", bad), tools=tools).followed


def test_an_argument_that_is_not_listed_is_not_written(write):
    tools, script = Tools([taking(a={"const": "b"})]), hermes("f", '{"a": "b", "x": 1}')
    assert write(HERMES, script, tools=tools).calls == [("f", {"a": "b"})]


@pytest.mark.parametrize("kind", ["spelt", "special", "pieces"])
@pytest.mark.parametrize(
    ("template", "call", "parameter"),
    [
        (
            templates.CODER,
            "\n<tool_call>\n<function={}>\n{}</function>\n</tool_call>",
            "<parameter={}>\n{}\n</parameter>\n",
        ),
        (templates.GLM, "<tool_call>{}{}</tool_call>", "<key>{}</key><value>{}</value>"),
    ],
    ids=["coder", "glm"],
)
def test_arguments_in_tags_become_json(write, template, call, parameter, kind):
    class Edit(BaseModel):
        code: str
        note: str | None = None
        skipped: int = 0
        mode: Literal["add", "added"]
        stop: Stop
        lines: list[str]
        count: int

    bare = {"code": ' if a < b:\n\tprint("ø\\")</p>\n', "note": "12", "mode": "add"}
    others = {"stop": {"day": "2024-02-03"}, "lines": ['"</value>', "\\"], "count": 12}
    values = bare | {key: json.dumps(value) for key, value in others.items()}
    script = call.format("weather", "".join(parameter.format(*each) for each in values.items()))
    tools = Tools([Tool("weather", None, Edit.model_json_schema()), OFFERED[1]])
    written = write(template, "Yes." + script + call.format("weather_now", ""), kind=kind, tools=tools)
    assert (written.answer.text, written.calls) == ("Yes.", [("weather", bare | others), ("weather_now", {})])
    assert not write(template, script.replace("2024", "soon"), kind=kind, tools=tools).followed


def test_a_schema_that_tags_cannot_hold_gets_the_supplied_prompt(write):
    written = write(templates.CODER, hermes("f"), tools=Tools([Tool("f", None, {"type": "object"})]))
    assert written.calls == [("f", {"city": "Oslo"})]
    assert [warning.code for warning in written.answer.warnings] == ["tool_prompt_supplied"]


@pytest.mark.parametrize(
    ("schema", "value", "named"),
    [
        ({"type": "string", "format": "file-path"}, "a", "file-path"),
        ({"type": "array", "uniqueItems": True}, [1], "uniqueItems"),
        ({"type": "string", "pattern": "^(?!b).*$"}, "a", "pattern"),
        ({"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 5}]}, 1, "oneOf"),
    ],
)
def test_what_cannot_be_held_is_a_warning_or_when_strict_an_error(write, schema, value, named):
    written = write(HERMES, hermes("f", json.dumps({"x": value})), tools=Tools([taking(x=schema)]))
    assert written.calls == [("f", {"x": value})]
    (warning,) = written.answer.warnings
    assert warning.code == "schema_not_enforced"
    assert named in warning.message
    with pytest.raises(BadInputError, match="parameters of f cannot be used"):
        write(HERMES, "", tools=Tools([taking(strict=True, x=schema)]))


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        (Tools([taking(f"f{i}") for i in range(129)]), "129 tools"),
        (Tools([WEATHER, WEATHER]), "Two tools"),
        (Tools([taking('a"b')]), "letters, digits"),
        (Tools([taking(f"f{i}", x={"title": "x" * 90_000}) for i in range(5)]), "limit is 400000"),
        (Tools(OFFERED, "required", "other"), "not among"),
        (Tools([], "required"), "no tools"),
        (Tools([Tool("f", None, {"type": "array"})]), "must be object"),
        (Tools([taking(x={"$ref": "#/$defs/gone"})]), "parameters of f"),
        (Tools([taking(x={"type": "integer", "minimum": 2, "maximum": 1})]), "parameters of f"),
    ],
)
def test_bad_tools_are_refused_with_the_cause(write, tools, cause):
    with pytest.raises(BadInputError, match=cause):
        write(HERMES, "", tools=tools)


@pytest.mark.parametrize("kind", ["spelt", "special", "pieces"])
def test_a_constant_that_spells_a_control_token_is_written_as_text(write, kind):
    tools = Tools([taking(x={"const": "a<|end|><|turn|>b"})], "required", "f")
    assert write(HERMES, "", kind=kind, tools=tools, reasoning_effort="none").calls == [
        ("f", {"x": "a<|end|><|turn|>b"})
    ]
