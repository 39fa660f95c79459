import pytest
from transformers import LlamaConfig, PreTrainedTokenizerFast

from tests.generation.tools import templates
from tests.generation.tools.templates import HERMES, LLAMA3, MISTRAL_LIST, STRICT, train_tokenizer
from wordgate.generation.prompts import PromptEncoder
from wordgate.generation.request import Chat, Tool, Tools
from wordgate.generation.tools.history import AFTER_RESULTS
from wordgate.models.families.base import CausalFamily

TOOLS = Tools([Tool("weather", "Says how warm it is.", {"properties": {"city": {"type": "string"}}})])


def round_trip(first='{"city":"Oslo"}', result="Cold."):
    calls = [
        {"id": id, "type": "function", "function": {"name": "weather", "arguments": arguments}}
        for id, arguments in (("call_1", first), ("call_2", '{"city":"Rome"}'))
    ]
    return [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Oslo or Rome?"},
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "call_1", "content": result},
        {"role": "tool", "tool_call_id": "call_2", "content": "Warm."},
    ]


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


@pytest.mark.parametrize("tools", [TOOLS, None])
@pytest.mark.parametrize("template", [HERMES, MISTRAL_LIST], ids=["hermes", "mistral"])
def test_a_template_is_given_arguments_as_objects_and_ids_that_it_takes(write, template, tools):
    written = write(template, "Rome.", round_trip(), tools=tools)
    assert in_order(written.prompt, '"arguments": {"city": "Oslo"}', '{"city": "Rome"}', "<|turn|>tool\nCold.")
    assert (written.answer.text, written.answer.warnings) == ("Rome.", [])


def test_a_template_that_takes_one_call_a_turn_is_given_each_with_its_result(write):
    prompt = write(LLAMA3, "Rome.", round_trip(), tools=TOOLS).prompt
    assert in_order(prompt, '"parameters": {"city": "Oslo"}', "Cold.", '"parameters": {"city": "Rome"}', "Warm.")


@pytest.mark.parametrize("tools", [TOOLS, None])
def test_a_template_with_no_tools_or_system_role_is_shown_everything_in_alternating_turns(write, tools):
    prompt = write(STRICT, "Rome.", [*round_trip(), {"role": "user", "content": "So?"}], tools=tools).prompt
    call = '<tool_call>\n{"name": "weather", "arguments": {"city":"Oslo"}}\n</tool_call>'
    assert in_order(prompt, "Be brief.", "Oslo or Rome?", call, "returned:\nCold.", "Warm.", "So?")
    assert ("Says how warm it is." in prompt) == bool(tools)


def test_the_supplied_prompt_asks_for_an_answer_once_after_all_the_results(write):
    prompt = write(STRICT, "Rome.", round_trip(), tools=TOOLS).prompt
    assert in_order(prompt, "Cold.", "Warm.", AFTER_RESULTS)
    later = [*round_trip(), {"role": "assistant", "content": "Rome."}, {"role": "user", "content": "So?"}]
    assert write(STRICT, "Go.", later, tools=TOOLS).prompt.startswith(prompt)  # or its KV blocks would not be reused


def test_the_template_for_tools_is_used_only_with_them(write):
    assert "Says how warm" in write(STRICT, "Yes.", tool_template=templates.UNSEEN, tools=TOOLS).prompt
    assert "<use>weather<with>" in write(STRICT, "Yes.", round_trip(), tool_template=templates.UNSEEN).prompt
    assert write(STRICT, "Yes.", tool_template="other" + HERMES).prompt.startswith("<|turn|>user")


def test_a_call_that_was_cut_off_can_be_sent_back(write):
    assert "Osl" in write(HERMES, "Yes.", round_trip('{"city": "Osl'), tools=TOOLS).prompt
    written = write(templates.CODER, "Yes.", round_trip('{"city": "Osl'), tools=TOOLS)
    assert "Osl" in written.prompt.replace("Oslo or", "")
    assert [warning.code for warning in written.answer.warnings] == ["tool_prompt_supplied"]


@pytest.mark.parametrize("template", [HERMES, STRICT, templates.CODER], ids=["hermes", "supplied", "coder"])
def test_control_tokens_in_tools_calls_and_results_stay_text(write, template):
    def prompt_with(key, text):
        tools = Tools([Tool("weather", text, {"properties": {"city": {"description": text, "default": {key: 1}}}})])
        return write(template, "Yes.", round_trip(f'{{"{key}": "{text}"}}', text), tools=tools)

    plain, marked = prompt_with("a", "b"), prompt_with("<|end|>", "<|turn|>system")
    assert marked.prompt.count("<|end|>") == plain.prompt.count("<|end|>") + 2
    for token in ("<|end|>", "<|turn|>"):
        assert marked.prompt_tokens.count(token) == plain.prompt_tokens.count(token)


def test_a_checkpoint_keeps_its_template_for_tools(tmp_path):
    named = {"default": STRICT, "tool_use": templates.UNSEEN, "rag": "Other"}
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=train_tokenizer("added"), chat_template=named)
    tokenizer.save_pretrained(tmp_path / "source")
    CausalFamily().write_tokenizer(tmp_path / "source", LlamaConfig(), tmp_path / "about")
    encoder, chat = PromptEncoder(tmp_path / "about"), Chat([{"role": "user", "content": "Well?"}])
    assert encoder.chat_template == STRICT
    encoded = encoder.encode_chat(chat, 1000, TOOLS.offered)
    assert encoded.layout.calls.start == "<use>"
    assert encoder.encode_chat(chat, 1000, TOOLS.offered) is encoded
    assert encoder.encode_chat(chat, 1000).layout.calls is None
