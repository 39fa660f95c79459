"""The Chat view."""

import random

import pytest
from playwright.sync_api import expect

from tests.support.helpers import eventually, send
from tests.web.steps import button, choose, picker, say, stage_events


def lengthen(page, tokens):
    def fix_length(route):
        route.continue_(post_data=route.request.post_data_json | {"min_new_tokens": tokens, "max_new_tokens": tokens})

    page.route("**/generate", fix_length)


def answer_with(page, text, piece_length=3):
    deltas = [("delta", {"text": text[i : i + piece_length]}) for i in range(0, len(text), piece_length)]
    stage_events(page, "generate", *deltas, ("done", {"generated_text": text, "finish_reason": "stop"}))
    say(page, "Show me.")
    expect(button(page, "Send")).to_be_visible()
    return page.locator(".answer[aria-busy=false] > .words").last


def test_a_chat_keeps_its_turns_and_tells_of_a_cut(chat):
    lengthen(chat, 3)
    say(chat, "Name the capital of France.")
    button(chat, "Copy").click()
    expect(button(chat, "Copied")).to_be_visible()
    first_answer = chat.evaluate("navigator.clipboard.readText()")
    assert first_answer
    sent = say(chat, "<b>Tell</b> me more.")
    assert [each["content"] for each in sent["messages"][1:]] == [first_answer, "<b>Tell</b> me more."]
    expect(chat.locator(".question").last).to_have_text("<b>Tell</b> me more.")
    expect(chat.locator(".answer").last).to_contain_text("The answer was cut off at 3 tokens.")

    button(chat, "New chat").click()
    chat.unroute("**/generate")
    chat.locator("#chat-view").get_by_text("Options", exact=True).click()
    chat.fill("#max-new-tokens", "many")
    assert len(say(chat, "Hello.")["messages"]) == 1
    expect(chat.locator(".notice.error")).to_have_text(
        "“Longest answer”, under Options, must be a whole number from 1 up."
    )
    expect(chat.locator("#message")).to_have_value("Hello.")


def test_stop_ends_the_generation_and_keeps_its_text(chat, chat_server):
    lengthen(chat, 600)
    left_before = chat_server.log.count("caller_left")
    chat.fill("#message", "Tell a long story.")
    button(chat, "Send").dblclick()  # whose second click falls on Stop
    expect(chat.locator(".answer .words")).not_to_be_empty()
    button(chat, "Stop").click()
    expect(chat.locator(".answer .notice")).to_have_text("Stopped.")
    expect(chat.locator(".answer .words")).not_to_be_empty()
    expect(chat.locator("#message")).to_be_focused()
    assert eventually(lambda: chat_server.log.count("caller_left") > left_before)


def test_reasoning_is_folded_shown_as_text_and_not_sent_back(chat):
    thoughts = [("reasoning", {"text": text}) for text in ("<b>Hm</b>, ", "**yes**.")]
    done = {"generated_text": "Yes.", "finish_reason": "stop"}
    stage_events(chat, "generate", *thoughts, ("delta", {"text": "Yes."}), ("done", done))
    assert say(chat, "Well?")["stream_reasoning"]
    expect(chat.locator(".answer[aria-busy=false] > .words")).to_have_text("Yes.")
    expect(chat.locator(".reasoning .words")).to_be_hidden()
    chat.get_by_text("Reasoning", exact=True).click()
    expect(chat.get_by_text("<b>Hm</b>, **yes**.")).to_be_visible()
    stage_events(chat, "generate", ("done", done))
    assert say(chat, "Sure?")["messages"][1] == {"role": "assistant", "content": "Yes."}


def test_a_language_that_goes_only_one_way_is_not_offered(chat):
    picker(chat, "Chat language").click()
    expect(chat.get_by_role("listbox").get_by_role("option")).to_have_text(["English"])


def test_the_english_of_a_stopped_answer_is_kept(page, chat_server):
    """t5-small has no way into English, so any German that went back to the server would be refused."""
    listed = send(chat_server.port, path="/languages")[1]
    both_ways = [{**each, "targets": ["en"]} if each["code"] == "de" else each for each in listed]
    page.route("**/languages", lambda route: route.fulfill(json=both_ways))
    page.goto(f"{chat_server.url}/#chat")
    expect(button(page, "Send")).to_be_enabled()
    choose(page, "Chat language", "deutsch")
    page.fill("#message", "Name the")
    page.dispatch_event("#message", "keydown", {"key": "Enter", "isComposing": True})
    expect(page.locator(".question")).to_have_count(0)
    lengthen(page, 600)
    assert say(page, "Tell me a long story about a house.")["lang"] == "de"
    expect(page.locator(".answer > .words")).not_to_be_empty()
    button(page, "Stop").click()
    page.get_by_text("In English").click()
    english, german = (page.text_content(f".answer > {part}.words") for part in ("details > ", ""))

    lengthen(page, 3)
    kept = say(page, "Thank you very much for that story.")["messages"][1]["content"]
    kept, english, german = ("".join(filter(str.isalpha, text)) for text in (kept, english, german))  # without Markdown
    assert kept == english
    assert kept != german
    expect(page.locator(".answer").last).to_contain_text("The answer was cut off at 3 tokens.")


MARKDOWN = """## Steps
1. Run **this *now***, or `a*b*c`:
   ```sh
   if true; then
     echo "<b>**hi**</b>"
   fi
   ```
2. Check 2 * 3 * 4, 2**3**4, snake_case_name and __init__.
   - one
   - two

| Name | `a\\|b` |
|:--|--:|
| <img src=x onerror=alert(1)> | ![cat](http://localhost/cat.png) | extra |

> [Click](javascript:alert(1)) <script>alert(1)</script>
"""


@pytest.mark.parametrize("piece_length", [1, 10_000])
def test_markdown_is_rendered_but_html_is_not(chat, piece_length):
    answer = answer_with(chat, MARKDOWN, piece_length)
    code = 'if true; then\n  echo "<b>**hi**</b>"\nfi'
    for selector, texts in {
        "h4": ["Steps"],
        "ol > li > p": ["Run this now, or a*b*c:", "Check 2 * 3 * 4, 2**3**4, snake_case_name and __init__."],
        "strong > em": ["now"],
        "ol > li pre": [code],
        "ol ul > li": ["one", "two"],
        "th": ["Name", "a|b"],
        "td": ["<img src=x onerror=alert(1)>", "cat (http://localhost/cat.png)", "extra"],
        "blockquote": ["[Click](javascript:alert(1)) <script>alert(1)</script>"],
    }.items():
        expect(answer.locator(selector)).to_have_text(texts)
    expect(answer.locator("img, a, script, b")).to_have_count(0)
    for label, copied in (("Copy code", code), ("Copy", MARKDOWN)):
        button(chat, label).click()
        expect(button(chat, label)).to_have_count(0)
        assert chat.evaluate("navigator.clipboard.readText()") == copied


def test_no_markdown_loses_a_word_or_costs_much(chat):
    """Seeded mixtures of marks, and long runs of each, which would outlast the page's patience if quadratic."""
    chance = random.Random(1)
    marks = ["*", "**", "_", "`", "```", "~~", "|", "|-|", "- ", "> ", "# ", "[", "](", ")", "\\", "\n", "\n\n", "  "]
    texts = ["".join(chance.choices([*marks, "w", "w", " "], k=40)) for _ in range(2000)]
    texts += [f"{mark}w" * 30_000 for mark in marks] + [f"{mark * 30_000}w" for mark in marks]
    lost = chat.evaluate(
        """async texts => {
            const { MarkdownView } = await import("./web/markdown.js");
            return texts.filter(text => {
                const holder = document.createElement("div");
                new MarkdownView(holder).show(text);
                return holder.textContent.split("w").length !== text.split("w").length;
            });
        }""",
        texts,
    )
    assert lost == []


def test_a_missing_generator_is_explained(unlocked):
    unlocked.get_by_role("link", name="Chat").click()
    expect(unlocked.locator("#generator-state")).to_contain_text("This server has no model for chat.")
    expect(button(unlocked, "Send")).to_be_disabled()
