"""Force tool calls through a real server, and count those that parse and fit their schema."""

import argparse
import json
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jsonschema  # type: ignore[import-untyped]

from client import ServerError, call
from loadtest.servers import start_wordgate

FITS, CUT, FAILED = "parse and fit", "cut by the token limit", "failed"
TEXT: dict[str, Any] = {"type": "string"}
STREAMS = 8


def taking(*optional: str, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [key for key in properties if key not in optional]}


def whole(least: int, most: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": least, "maximum": most}


def list_of(items: Any, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": 1, "maxItems": most}


ADDRESS = taking(city=TEXT, postcode={**TEXT, "pattern": "^[0-9]{4,5}$"})
TASK = taking("then", title=TEXT, then={"anyOf": [{"$ref": "#/$defs/Task"}, {"type": "null"}], "default": None})
# Each tool's name, parameters and a request for it.
TOOLS = [
    ("get_time", {}, "What time is it?"),
    ("get_weather", taking("unit", city=TEXT, unit={"enum": ["celsius", "fahrenheit"]}), "How warm is it in {city}?"),
    ("add", taking(a={"type": "number"}, b={"type": "number"}), "What is {n}.5 plus {n}?"),
    ("set_volume", taking(level=whole(0, 10), mute={"type": "boolean"}), "Turn the volume up to {n}."),
    ("book_table", taking(day={**TEXT, "format": "date"}, guests=whole(1, 12)), "Book for {n} on 3 May 2027."),
    ("send_mail", taking(to={**TEXT, "format": "email"}, subject=TEXT), "Mail info@example.org about {city}."),
    ("tag_photo", taking(tags=list_of({**TEXT, "maxLength": 20}, 4)), 'Tag this photo "{city}" and "trip".'),
    ("order", taking(lines=list_of(taking(item=TEXT, count=whole(1, 99)), 3)), "Order {n} pens and a ruler."),
    ("ship", {**taking(to={"$ref": "#/$defs/Address"}), "$defs": {"Address": ADDRESS}}, "Ship it to 10{n}0 {city}."),
    ("plan", {"$ref": "#/$defs/Task", "$defs": {"Task": TASK}}, "Plan to pack, and then to fly to {city}."),
    ("find_user", taking(id={"type": ["integer", "string", "null"], "title": "Id"}), "Look up user {n}."),
    ("move", taking(to={"type": "array", "prefixItems": [whole(-99, 99)] * 2, "items": False}), "Move to ({n}, -4)."),
    ("set_price", taking(price={"type": "number", "exclusiveMinimum": 0, "maximum": 50}), "Make it ${n}.99."),
    ("run_python", taking(code=TEXT), 'Run a line of Python that prints "{city}".'),
    ("set_labels", taking(labels={"type": "object", "additionalProperties": TEXT}), "Label it with site={city}."),
    ("pay", taking(by={"anyOf": [taking(card=whole(0, 9999)), taking(cash={"const": True})]}), "Pay by card {n}."),
]
CITIES = ["Oslo", "São Paulo", "Kraków", "東京", "Cape Town", "Zürich"]


def forced_call(index: int, max_tokens: int) -> dict[str, Any]:
    """The request's body. By turns, it names the tool, requires one call of any, or allows several."""
    draw = random.Random(index)
    wanted = TOOLS[index % len(TOOLS)]
    offered = [wanted, *draw.sample([tool for tool in TOOLS if tool is not wanted], draw.randrange(3))]
    draw.shuffle(offered)
    return {
        "messages": [{"role": "user", "content": wanted[2].format(city=draw.choice(CITIES), n=draw.randrange(2, 30))}],
        "tools": [
            {"type": "function", "function": {"name": name, "parameters": schema}} for name, schema, _ in offered
        ],
        "tool_choice": "required" if index % 3 else {"type": "function", "function": {"name": wanted[0]}},
        "parallel_tool_calls": index % 3 == 2,
        "temperature": draw.choice([0, 0.7, 1]),
        "seed": index,
        "max_tokens": max_tokens,
    }


def judge(body: dict[str, Any], choice: dict[str, Any]) -> str:
    """Raises ValueError or jsonschema's ValidationError for a bad answer."""
    if choice["finish_reason"] == "length":
        return CUT
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body["tools"]}
    names = schemas if body["tool_choice"] == "required" else [body["tool_choice"]["function"]["name"]]
    calls = [each["function"] for each in choice["message"].get("tool_calls") or ()]
    if not calls or (len(calls) > 1 and not body["parallel_tool_calls"]):
        raise ValueError(f"it has {len(calls)} calls")
    for each in calls:
        if each["name"] not in names:
            raise ValueError(f"it calls {each['name']}")
        schema = {"type": "object", **schemas[each["name"]]}
        jsonschema.validate(json.loads(each["arguments"]), schema, format_checker=jsonschema.FormatChecker())
    return FITS


def outcome(url: str, max_tokens: int, index: int) -> str:
    body, choice = forced_call(index, max_tokens), None
    try:
        choice = call(f"{url}/v1/chat/completions", body)["choices"][0]
        return judge(body, choice)
    except (ServerError, ValueError, jsonschema.ValidationError) as error:
        print(f"Request {index} failed: {str(error).splitlines()[0]}\n  {choice}", file=sys.stderr)
        return FAILED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a generator's name on the hub, or its folder")
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--max-tokens", type=int, default=256)
    arguments = parser.parse_args()
    with start_wordgate("none", arguments.model) as server, ThreadPoolExecutor(STREAMS) as pool:
        counts = Counter(
            pool.map(partial(outcome, server.wait_for().url, arguments.max_tokens), range(arguments.calls))
        )
    print(f"{arguments.model}, {arguments.calls} forced calls over {len(TOOLS)} schemas:")
    for name in (FITS, CUT, FAILED):
        print(f"{counts[name]:5} {name}")
    return 1 if counts[FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
