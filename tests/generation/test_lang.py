"""`lang`: what is translated, what is left alone, and when it is sent."""

import re
from types import SimpleNamespace

import pytest

from client import read_events
from tests.support.helpers import SENTENCES, App, asking, user
from wordgate.generation.interpreting import Interpreter
from wordgate.generation.request import CallArguments, CallStart, Chat, Reasoning
from wordgate.translation.request import Translation

# What is in braces must be translated, and nothing else.
ANSWERS = [
    "{Dr. Lee is here. Call} `f(a. B c) d` {or} ``x`y``! {Done.}\n\n1. {First one.}\n2. {Next} `a`",
    "{Run it:}\n```python\n# Say hello. Then stop it.\nprint('a')\n\n```\n{That is all.}",
    "````\n```\nstill code\n````\n{Prose}\n~~~\nNever closed. More of it.",
    "{Try:}\n\n    if a:\n\n\tb\n{Prose\n    wrapped prose}",
    "- {Item\n\n    More of it}\n  ```sh\n  ls -l\n  ```\r\n\U000f0000 {stays} `here`.\n```one line``` {and ` alone}",
    "{Try:}\n> ```\n> x = y\n> ```\n{Then run it. Here:} ```python\nx = foo(1)\n```\n{That is prose.}",
    "1. {Run this:}\n\n        print(hello)\n\n# {Title}\n    x = foo(1)",
    "{Use} `foo(a,\nb. C d)` {here and} `c` {there. Call} `os.remove(path. A b",
]


def plain(marked):
    return re.sub("[{}]", "", marked)


def shouted(marked):
    return re.sub(r"\{([^}]*)\}", lambda found: found[1].upper(), marked)


@pytest.fixture(scope="module")
def shouting(tiny):
    """A translator whose work is plain to see."""
    return SimpleNamespace(
        pool=tiny.runtime.translation.pool,
        detector=tiny.runtime.translation.detector,
        check_size=lambda texts: None,
        translate=lambda texts, *_: [Translation("en", "de", 1, text.upper()) for text in texts],
    )


@pytest.mark.parametrize("marked", ANSWERS)
def test_code_is_left_alone_however_the_answer_arrives(shouting, marked):
    for size in (1, 2, 3, 5, 8, 200):
        pieces = re.findall(f"(?s).{{1,{size}}}", plain(marked))
        assert "".join(Interpreter(shouting, "de").from_english(pieces)) == shouted(marked)


@pytest.mark.parametrize("marked", ANSWERS)
def test_messages_are_translated_but_for_their_code_and_plain_english(shouting, marked):
    system = {"role": "system", "content": "You are a helpful assistant, and you keep your answers short."}
    chat = Interpreter(shouting, "ko").into_english(Chat([system, *user(f"안녕\n\n{plain(marked)}")]))
    assert chat.messages == [system, *user(f"안녕\n\n{shouted(marked)}")]


def test_calls_their_results_and_template_variables_are_left_alone(shouting):
    call = {"id": "a", "type": "function", "function": {"name": "wetter", "arguments": '{"ort": "서울 city"}'}}
    calling = {"role": "assistant", "content": "잠깐 please", "tool_calls": [call]}
    result = {"role": "tool", "tool_call_id": "a", "content": "맑음 and warm"}
    chat = Interpreter(shouting, "ko").into_english(Chat([calling, result], {"enable_thinking": False}))
    assert chat == Chat([calling | {"content": "잠깐 PLEASE"}, result], {"enable_thinking": False})


def test_text_before_a_call_is_translated_and_sent_before_it(shouting):
    thought, call = Reasoning("Ask the tool."), [CallStart("a", "weather"), CallArguments('{"city": "Paris"}')]
    deltas = Interpreter(shouting, "de").from_english([thought, "One moment. Let me ", "look.", *call, " Done."])
    assert list(deltas) == [thought, "ONE MOMENT.", " LET ME LOOK.", *call, " DONE."]


@pytest.mark.parametrize(
    ("lang", "question"),
    [
        ("de", "Was bedeutet das?"),
        ("de", "Bitte fasse das kurz zusammen."),
        ("de", "Wer ist Angela Merkel?"),
        ("es", "¿Qué significa “overdraft”?"),
        ("de", "Fasse den folgenden Text zusammen:"),
        ("fr", "Qu'est-ce que c'est ?"),
        ("es", "¿Por qué?"),
        ("it", "Che ore sono?"),
        ("vi", "Mấy giờ rồi?"),
    ],
)
@pytest.mark.parametrize(
    "around", ["{0} {1} {0}", "{0}\n\n{1}\n\n{0}", '{0} She asked: "{1}" {0}', "{1} {0}", "{0} {1}"]
)
def test_a_question_is_found_anywhere_in_english(shouting, lang, question, around):
    mixed = around.format(" ".join(SENTENCES), question)
    assert Interpreter(shouting, lang).into_english(Chat(user(mixed))).messages == user(mixed.upper())


@pytest.mark.parametrize(
    ("lang", "english"),
    [
        ("es", "Can you tell me more about the author, Gabriel García Márquez, and what he wrote?"),
        ("pt", "I am planning a trip next summer. Which is better, Rio de Janeiro or São Paulo?"),
        ("es", "Who is the best football player of all time? Lionel Messi? Cristiano Ronaldo? Diego Maradona?"),
        ("es", "We will visit three cities: Buenos Aires, Santiago de Chile, Ciudad de México."),
        ("es", 'Please summarise the novel "Cien años de soledad" for a high school student.'),
        ("de", "I read it in a newspaper (Frankfurter Allgemeine Zeitung) and want to know if it is true."),
        ("de", "Write a letter to my landlord and sign it with my name.\n\nBest regards,\nJürgen Müller"),
        ("fr", "Well, c'est la vie, but I would still like to know what went wrong with my order."),
        ("fr", "That was helpful, thank you. Any ideas? Examples? Suggestions? Questions?"),
        ("es", "How do I fix this query? SELECT id, nombre FROM usuarios WHERE activo = 1;"),
        ("de", "Tell me what this page is about: https://www.example.de/produkte/neue-angebote?seite=2"),
    ],
)
def test_names_code_and_borrowed_phrases_do_not_make_english_foreign(shouting, lang, english):
    message = user(f"{SENTENCES[8]} {english}")
    assert Interpreter(shouting, lang).into_english(Chat(message)).messages == message


@pytest.mark.parametrize("lang", ["de", "fr", "es", "it", "nl", "id"])
def test_english_news_is_left_alone_despite_its_foreign_names(shouting, shared, lang):
    lines, interpreter = (shared / "data/ntrex/en.txt").read_text().splitlines(), Interpreter(shouting, lang)
    chat = Chat([message for line in lines for message in user(f"{SENTENCES[8]} {line}")])
    changed = [message for message in interpreter.into_english(chat).messages if message not in chat.messages]
    assert len(changed) <= 1, changed  # one line quotes French


@pytest.mark.parametrize(("lang", "space"), [("de", " "), ("ja", "")])
def test_a_sentence_is_sent_once_the_next_has_begun(shouting, lang, space):
    words = iter(re.findall(r" ?\S+", "Ask Dr. Lee. He is in today. Really."))
    sentences = Interpreter(shouting, lang).from_english(words)
    assert (next(sentences), next(words)) == ("ASK DR. LEE.", " in")
    assert next(sentences).startswith(f"{space}HE IS")


@pytest.mark.each_route
def test_a_real_translator_answers_in_german(reciter, t5_small):
    with App(translate_model=str(t5_small), generate_model=str(reciter)) as app:
        prompt, recited, options = "Hello!", " My house was wonderful!", {"max_new_tokens": 10}
        pieces, answer = app.stream(prompt, lang="German", return_full_text=True, **options)
        assert pieces == [prompt, *[app.translate(recited)] * 2] != [prompt, recited, recited]
        assert answer["original_text"] == prompt + recited * 2
        assert answer == app.generate(prompt, lang="de", return_full_text=True, **options)

        with app.client.post("/generate", json=asking(prompt, lang="de", stream=True, **options)) as response:
            *deltas, _ = read_events(response.data.splitlines())
        assert [data["original_text"] for _, data in deltas] == [f"{recited} My house", " was wonderful!"]

        interpreter = Interpreter(app.runtime.translation, "de")
        coded = "Call `open(door)` to open the `red house` today."
        sentence = "".join(interpreter.from_english([coded]))
        assert (sentence.count("`open(door)`"), sentence.count("`red house`"), sentence != coded) == (1, 1, True)

        for english in ("Hello", "Please recommend a good café in the centre of the town."):
            assert app.generate(user(english), lang="de", max_new_tokens=1)["original_text"]

        for body, reason in (
            (asking("a", lang="ko"), "does not translate English (en) to Korean"),
            (asking(user("Wie geht es dir heute?"), lang="de"), "does not translate German (de) to English"),
            (asking(user(f"{SENTENCES[8]} Was ist das? {SENTENCES[1]}"), lang="de"), "does not translate German"),
            (asking("a", lang="klingon"), "lang 'klingon'"),
        ):
            response = app.client.post("/generate", json={**body, "stream": True})
            assert (response.status_code, reason in response.json["error"]) == (400, True)


@pytest.mark.each_route
def test_a_chat_loses_nothing_on_its_way_there_and_back(smollm, echo_model):
    chat = user("Write a Python function that adds two numbers.\n```\n# 안녕\n```\n감사합니다. `add` 함수 🫠")
    with App(translate_model=str(echo_model), generate_model=str(smollm)) as app:
        app.generate(chat, max_new_tokens=1)  # so that both find the prompt in the KV cache, and round alike
        direct, (_, through) = app.generate(chat, max_new_tokens=60), app.stream(chat, max_new_tokens=60, lang="ko")
    assert {warning["code"] for warning in through.pop("warnings")} == {"wrong_language"}  # as any copy is
    assert through == direct | {"original_text": direct["generated_text"]}


def test_choices_share_one_translation_of_their_prompt(reciter, echo_model, monkeypatch):
    chats, into_english = [], Interpreter.into_english
    monkeypatch.setattr(Interpreter, "into_english", lambda self, chat: chats.append(chat) or into_english(self, chat))
    asked = {"messages": user("감사합니다. 오늘 날씨가 정말 좋습니다."), "lang": "ko", "temperature": 0}
    with App(translate_model=str(echo_model), generate_model=str(reciter)) as app:
        one, three = (app.client.post("/v1/chat/completions", json=asked | {"n": n}).json for n in (1, 3))
    assert len(chats) == 2
    assert three["choices"] == [one["choices"][0] | {"index": index} for index in range(3)]
    assert three["usage"]["prompt_tokens"] == one["usage"]["prompt_tokens"]


def test_english_needs_no_translator(reciting):
    _, answer = reciting.stream("The capital of France is", max_new_tokens=1, lang="en-US")
    assert (answer["generated_text"], answer["original_text"]) == (" Paris", " Paris")
