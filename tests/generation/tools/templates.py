"""Chat templates that write calls as the well-known ones do, and are as particular; and tokenizers for them."""

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, trainers

ENDS = "<|end|>"
_TOOLS = "{% if tools %}<|turn|>system\n{{ tools | tojson }}<|end|>{% endif %}"
_PROMPT = "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
_NINE = "{% if ID | length != 9 %}{{ raise_exception('ids have nine characters') }}{% endif %}"


def _template(call, before="", separator="", after="", first=_TOOLS, last=_PROMPT):
    return (
        f"{first}{{% for m in messages %}}<|turn|>{{{{ m.role }}}}\n{{{{ m.content }}}}"
        f"{{% if 'tool_calls' in m %}}{before}"
        f"{{% for c in m.tool_calls %}}{{% set f = c.function %}}{{{{ '' if loop.first else {separator!r} }}}}{call}"
        f"{{% endfor %}}{after}{{% endif %}}<|end|>{{% endfor %}}{last}"
    )


_ARGUMENTS = "{{ f.arguments | tojson }}"
_HERMES = '<tool_call>\n{"name": "{{ f.name }}", "arguments": ' + _ARGUMENTS + "}\n</tool_call>"
_NO_THINKING = "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"

HERMES = _template(_HERMES, separator="\n")
QWEN3 = _template(
    _HERMES,
    "<think>\n\n</think>\n\n",
    "\n",
    last=_PROMPT + "{% if add_generation_prompt %}" + _NO_THINKING + "{% endif %}",
)
OPENS_REASONING = _template(
    _HERMES, separator="\n", last="{% if add_generation_prompt %}<|turn|>{{ reasoning_effort }}\n<think>\n{% endif %}"
)
LLAMA3 = _template(
    "{% if not loop.first %}{{ raise_exception('one call at a time') }}{% endif %}"
    '{"name": "{{ f.name }}", "parameters": ' + _ARGUMENTS + "}"
)
MISTRAL_LIST = _template(
    _NINE.replace("ID", "c.id") + '{{ (f | tojson)[:-1] }}, "id": "{{ c.id }}"}', "[TOOL_CALLS] [", ", ", "]"
)
MISTRAL_ARGS = _template(_NINE.replace("ID", "c.id") + "[TOOL_CALLS]{{ f.name }}[CALL_ID]{{ c.id }}[ARGS]" + _ARGUMENTS)
HUNYUAN = _template(
    "<tool_call>{{ f.name }}\n```json\n" + _ARGUMENTS + "\n```</tool_call>",
    "<tool_calls>",
    "\n",
    "</tool_calls>",
    first=_TOOLS + "{% set old = '</think><answer>' %}",
)
UNSEEN = _template("<use>{{ f.name }}<with>" + _ARGUMENTS + "</use>", separator=" and ")
PYTHONIC = _template("{{ f.name }}({% for k, v in f.arguments.items() %}{{ k }}={{ v }}{% endfor %})", "[", ", ", "]")
# As Gemma 2's: no tools, no system role, and roles that alternate.
STRICT = (
    "{% for m in messages %}{% if m.role != ('user', 'assistant')[loop.index0 % 2] %}"
    "{{ raise_exception('roles must alternate') }}{% endif %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}"
    + _PROMPT
)
_EACH = "{% for k, v in f.arguments | items %}"
CODER = _template(
    "<tool_call>\n<function={{ f.name }}>\n"
    + _EACH
    + "<parameter={{ k }}>\n{{ v }}\n</parameter>\n{% endfor %}</function>\n</tool_call>",
    separator="\n",
)
GLM = _template("<tool_call>{{ f.name }}" + _EACH + "<key>{{ k }}</key><value>{{ v }}</value>{% endfor %}</tool_call>")

MARKERS = ["<tool_call>", "</tool_call>", "<think>", "</think>", "[TOOL_CALLS]", "[ARGS]", "<use>", "<with>", "</use>"]
# Some tokens straddle the end of a marker or of the arguments.
CORPUS = [
    '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>',
    "</think>\n\n{",
    "It is cold.",
]


def train_tokenizer(kind):
    """Markers are `spelt` in ordinary tokens, or are `added` or `special` ones. `pieces` is as SentencePiece."""
    if kind == "pieces":
        letters = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", *map(chr, range(33, 127))]
        tokenizer = Tokenizer(models.BPE({each: id for id, each in enumerate(letters)}, [], byte_fallback=True))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
        tokenizer.decoder = decoders.Sequence(steps)
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False))
    tokenizer.add_special_tokens(["<|turn|>", ENDS, "<|python_tag|>"])
    if kind != "spelt":
        tokenizer.add_tokens([AddedToken(each, special=kind != "added", normalized=False) for each in MARKERS])
    return tokenizer
