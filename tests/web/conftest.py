"""One browser and one set of servers for all of the views."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import hosted
from tests.support.helpers import HOUSE, gunicorn, need
from tests.web.steps import KEY, PATIENCE_MS, SHARING_KEY, button, choose, give_key, translated_by

# Each test's window would load the address bar's own web pages and start a spare process, which costs as much as ours.
UNUSED_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"
# Playwright turns these off too, but a second list replaces its own. They reach the network or upset automation.
UNWANTED_FEATURES = (
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,"
    "DestroyProfileOnBrowserClose,PaintHolding,ThirdPartyStoragePartitioning"
)


@pytest.fixture(scope="package")  # Playwright keeps an event loop running, which other tests must not meet
def browser():
    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        options = ["--disable-gpu", f"--disable-features={UNUSED_FEATURES},{UNWANTED_FEATURES}"]
        yield playwright.chromium.launch(executable_path=program, args=options)


@pytest.fixture(scope="package")
def locked_server(tiny_m2m100, tmp_path_factory):
    """Needs a key, has 100 languages and no generator, and hosts a sound model and a broken one.

    Its translations are noise, but it copies what is in another script or in the target language already.
    """
    repository = tmp_path_factory.mktemp("repository")
    hosted.write_model(repository, "copier", f'backend: "python" max_batch_size: 8 {hosted.FLOATS}', hosted.ECHO)
    hosted.write_model(repository, "broken", "this is no config", hosted.ECHO)
    with hosted.host(repository, model=tiny_m2m100, api_keys=KEY) as server:
        yield server.wait_for()


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or a request to another host."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], locale="en-GB")
    page, problems, hosts = context.new_page(), [], set()
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", problems.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    page.on("request", lambda request: hosts.update(re.findall(r"^https?://([^:/]+)", request.url)))
    yield page
    context.close()
    assert (problems, hosts) == ([], {"127.0.0.1"})


@pytest.fixture
def english(page, chat_server):
    page.goto(chat_server.url)
    choose(page, "Translate from", "english")
    return page


@pytest.fixture
def unlocked(page, locked_server):
    page.goto(locked_server.url)
    give_key(page, KEY)
    return page


@pytest.fixture
def chat(page, chat_server):
    page.goto(f"{chat_server.url}/#chat")
    expect(button(page, "Send")).to_be_enabled()
    return page


@pytest.fixture(scope="session")
def haus(chat_server):
    return translated_by(chat_server, HOUSE["src_text"])


@pytest.fixture(scope="package")
def keeping_server(toy, tmp_path_factory):
    """Word for word, with a store of its own and no keys. A request may have 2,000 characters."""
    with gunicorn(toy, data_dir=tmp_path_factory.mktemp("store"), max_characters=2000) as server:
        yield server.wait_for()


@pytest.fixture
def keeping(page, keeping_server):
    """It says yes to every question."""
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(keeping_server.url)
    choose(page, "Translate from", "english")
    return page


@pytest.fixture(scope="package")
def owners_server(toy, tmp_path_factory):
    """As `keeping_server`, with a key each for two owners. The second shares what it has."""
    owners = {"owner_keys": f"sales:{KEY},team:{SHARING_KEY}", "shared_owners": "team"}
    with gunicorn(toy, data_dir=tmp_path_factory.mktemp("store"), max_characters=2000, **owners) as server:
        yield server.wait_for()


@pytest.fixture
def owning(page, owners_server):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(owners_server.url)
    give_key(page, KEY)
    choose(page, "Translate from", "english")
    return page
