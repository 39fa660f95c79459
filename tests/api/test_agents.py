"""Agent frameworks call a tool, and go on with its result, through both of OpenAI's APIs."""

import asyncio
from typing import Literal

import openai
import pydantic
import pytest

pytestmark = [
    pytest.mark.each_route,
    pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"]),
]

QUESTION, PARIS = "What is the weather like?", "The capital of France is Paris."
RESULT = "It rains. " * 100  # long enough to show in the count of a prompt's tokens


class Report(pydantic.BaseModel):
    sky: Literal["grey"]


@pytest.mark.parametrize(
    ("model_class", "output_type"),
    [("OpenAIResponsesModel", None), ("OpenAIChatCompletionsModel", None), ("OpenAIResponsesModel", Report)],
)
def test_the_agents_sdk(reciting_server, model_class, output_type, streams):
    import agents  # here, since it takes seconds

    agents.set_tracing_disabled(True)
    cities = []

    @agents.function_tool
    async def weather(city: Literal["Paris"]) -> str:
        """The weather in a city."""
        cities.append(city)
        return RESULT

    async def run():
        async with openai.AsyncOpenAI(base_url=f"{reciting_server.url}/v1", api_key="unused", max_retries=0) as client:
            settings = agents.ModelSettings(tool_choice="required", parallel_tool_calls=False, include_usage=True)
            model = getattr(agents, model_class)("any", client)
            agent = agents.Agent(
                "guide",
                instructions="Help.",
                model=model,
                model_settings=settings,
                tools=[weather],
                output_type=output_type,
            )
            if not streams:
                return await agents.Runner.run(agent, QUESTION)
            result = agents.Runner.run_streamed(agent, QUESTION)
            steps = [event.name async for event in result.stream_events() if event.type == "run_item_stream_event"]
            assert steps == ["tool_called", "tool_output", "message_output_created"]
            return result

    result = asyncio.run(run())
    first, second = (response.usage.input_tokens for response in result.raw_responses)
    output = Report(sky="grey") if output_type else PARIS
    assert (cities, result.final_output, second > first + 100) == (["Paris"], output, True)


def test_langchain_with_responses(reciting_server, streams, monkeypatch):
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")

    @tool
    def weather(city: Literal["Paris"]) -> str:
        """The weather in a city."""
        return RESULT

    def ask(messages, **options):
        bound = model.bind_tools([weather], parallel_tool_calls=False, **options)
        if not streams:
            return bound.invoke(messages)
        first, *rest = bound.stream(messages)
        return first + rest

    with openai.DefaultHttpxClient() as connection:
        address = {"base_url": f"{reciting_server.url}/v1", "api_key": "unused", "http_client": connection}
        model = ChatOpenAI(model="any", use_responses_api=True, max_retries=0, **address)
        calling = ask([QUESTION], tool_choice="weather")
        (call,) = calling.tool_calls
        history = [QUESTION, calling, weather.invoke(call)]
        answer = ask(history)
        assert (call["name"], call["args"], answer.text) == ("weather", {"city": "Paris"}, PARIS)
        assert answer.usage_metadata["input_tokens"] > calling.usage_metadata["input_tokens"] + 100
        assert ask([*history, answer, "Thanks."]).text == PARIS
