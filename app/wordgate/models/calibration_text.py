"""What a generator reads while it is converted, to show how large each of its channels usually is.

Only sizes are learnt from it, so it is short, and varied rather than typical of any one use.
"""

from typing import Any

MAX_TOKENS = 192  # of a sequence, so that a tokenizer that spells in bytes costs no more
# Some chat templates print today's date, which would make each day's conversion differ.
FIXED_DATE = "{% macro strftime_now(format) %}2025-01-01{% endmacro %}"
QUESTION = "My bread comes out flat. What am I doing wrong? Answer briefly, then give the steps as JSON."
ANSWER = (
    "Most likely the yeast is old, or the dough has not had time to rise. Here is what you can try:\n\n"
    "1. **Test the yeast** in warm water with a little sugar.\n"
    "2. Let the dough double in size, which takes about 90 minutes.\n\n"
    '```json\n{"steps": [{"name": "proof", "minutes": 10}, {"name": "bake", "celsius": 220}]}\n```'
)
PASSAGES = (
    "The city council voted on Tuesday to close the old harbour bridge, after engineers found cracks in two of its "
    'piers. "We had no choice," the mayor told reporters, adding that repairs would cost $4.7 million and last until '
    "March 2031. Shop owners, who have already lost a third of their trade, said they were not consulted. She walked "
    "home along the river that night and wondered whether anyone would remember it. Water expands as it freezes "
    "because its molecules form an open lattice; this is why ice floats, and why lakes freeze from the top down.",
    "def mean(values):\n    if not values:\n        raise ValueError('empty')\n    return sum(values) / len(values)\n\n"
    "If 3x + 5 = 26, then x = 7.\n"
    "Der Zug nach Hamburg fällt heute leider aus. Nous avons reçu votre lettre hier matin. "
    "¿Dónde está la farmacia más cercana? Завтра будет холодно. 请把窗户关上。明日は雨が降ります。 내일 다시 오세요.",
)


def calibration_tokens(tokenizer: Any, vocabulary: int) -> list[list[int]]:
    """A few sequences, which start as prompts do: one with the chat template, if there is one, and others plainly."""
    chat = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}]
    try:
        template = FIXED_DATE + tokenizer.get_chat_template()
        first = tokenizer.apply_chat_template(chat, chat_template=template)["input_ids"]
    except Exception:  # a template is the checkpoint's own program, and plain prompts must work whatever it raises
        first = _encode(tokenizer, f"{QUESTION}\n{ANSWER}")
    sequences = first, *(_encode(tokenizer, text) for text in PASSAGES)
    # A tokenizer may have added tokens that the model has no row for.
    known = ([token for token in tokens if token < vocabulary] for tokens in sequences)
    # One for notes or proteins may spell none of this, and then its own first tokens must do.
    return [list((tokens or range(vocabulary))[:MAX_TOKENS]) for tokens in known]


def _encode(tokenizer: Any, text: str) -> list[int]:
    try:
        return list(tokenizer.encode(text))
    except Exception:  # as the tokenizers library raises for a character that it lacks, if it has no unknown token
        return []
