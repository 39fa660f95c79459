import gc
import os
from pathlib import Path

import pytest
import torch

from loadtest.postgres import Postgres, find_initdb
from loadtest.stand_ins.echo import ensure_echo, real_tokenizer
from tests.support import tiny_llamas, tiny_models
from tests.support.databases import KINDS, new_store_settings
from tests.support.helpers import SHARED, App, gunicorn, need
from tests.support.kernel_routes import FORCED, check_route
from tests.support.preparing import prepared_generator, prepared_translator
from tests.support.toys import write_firefox_toy
from wordgate.core.errors import ModelError
from wordgate.core.settings import Settings
from wordgate.engine.backends.native.build import KernelBuildError, ensure_library
from wordgate.engine.backends.select import choose_kernels
from wordgate.engine.threads import use_threads
from wordgate.models import hub

# A test that uses one of these int8 models is marked `each_route` without saying so.
EACH_ROUTE_FIXTURES = {"t5", "smol", "reciting"}
# These run first, so that the run ends with short files, and neither process waits long for the other.
LONG_FILES = (
    "tests/e2e/",
    "tests/models/test_trained_toys",
    "tests/translation/formats/test_reading_costs",
    "tests/web/",
)


def pytest_configure(config):
    gc.set_threshold(20_000)  # at the usual 700, importing the tests' libraries walks their objects again and again
    config.addinivalue_line("markers", "each_route: depends on an int8 model's output, so `make test-routes` runs it")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONG_FILES))
    for item in items:
        if EACH_ROUTE_FIXTURES.intersection(item.fixturenames):
            item.add_marker("each_route")


def pytest_collection_finish():
    gc.freeze()  # modules and tests last until the end, and are most of what a full collection would walk


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory):
    """The tests neither read the developer's settings nor fill their cache, and name any generator they want."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"  # one for all test processes
    folder = Path(os.environ.get("TEST_CACHE_DIR", folder))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WORDGATE_")]:
            patch.delenv(name)
        patch.setenv("WORDGATE_CACHE_DIR", str(folder))
        patch.setenv("WORDGATE_DATA_DIR", str(base / "data"))
        patch.setenv("WORDGATE_GENERATE_MODEL", "none")
        patch.setenv("WORDGATE_GENERATE_DEVICE", "cpu")
        patch.setenv("WORDGATE_FIREFOX_REGISTRY", "none")
        if FORCED:
            patch.setenv("WORDGATE_KERNELS", FORCED.setting)
        # Two test files run at once, and threads that outnumber the cores slow each other severely.
        patch.setenv("WORDGATE_THREADS", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        torch.set_num_threads(1)
        use_threads(1)
        yield folder


@pytest.fixture(scope="session")
def library_or_none(cache_dir):
    try:
        return ensure_library(cache_dir)
    except KernelBuildError:
        return None


@pytest.fixture(scope="session")
def int8_kernels(library_or_none):
    """Those that a server would take."""
    setting = Settings.from_environment().kernels
    kernels, _ = choose_kernels("int8", setting, library_or_none)
    check_route(setting, kernels.name)
    return kernels


@pytest.fixture(scope="session")
def tiny_m2m100(tmp_path_factory):
    return prepared_translator(tiny_models.write_m2m100(tmp_path_factory.mktemp("tiny-m2m100")))


@pytest.fixture(scope="session")
def tiny_llama2(tmp_path_factory):
    return prepared_generator(tiny_llamas.write_llama2(tmp_path_factory.mktemp("tiny-llama2")))


def download(name, files):
    try:
        return hub.fetch(name, files)
    except ModelError as error:
        need(False, f"{name}, which could not be downloaded: {error}")


@pytest.fixture(scope="session")
def t5_small():
    return prepared_translator(download("google-t5/t5-small", hub.TRANSLATOR))


@pytest.fixture(scope="session")
def smollm():
    return prepared_generator(download("HuggingFaceTB/SmolLM2-135M-Instruct", hub.GENERATOR))


@pytest.fixture(scope="session")
def reciter(smollm, tmp_path_factory):
    """For tests of a protocol, which must not hang on a real model's choice of words."""
    return prepared_generator(tiny_llamas.write_reciter(tmp_path_factory.mktemp("reciter"), smollm))


@pytest.fixture(scope="session")
def distilgpt2():
    return download("distilbert/distilgpt2", hub.GENERATOR)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs other people's data (NTREX, or recorded answers) in ../shared, outside this repository")
    return SHARED


@pytest.fixture(scope="session")
def m2m100_tokenizer():
    """The folder of the real one."""
    copy = SHARED / "data/m2m100-files"
    folder = os.environ.get("M2M100_FOLDER") or (copy if copy.is_dir() else real_tokenizer())
    if not folder:
        pytest.skip("needs M2M100's own tokenizer, from the hub or from the folder named by M2M100_FOLDER")
    return Path(folder)


@pytest.fixture(scope="session")
def echo_model(cache_dir):
    """A small M2M100 that copies its input. It has the substitute tokenizer, so that it is the same everywhere."""
    try:
        folder = ensure_echo(layers=1, width=256)
    except ModelError as error:
        need(False, f"the echo model. {error}")
    return prepared_translator(folder)


@pytest.fixture(scope="session")
def postgres():
    need(find_initdb(), "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module", params=KINDS)
def new_store(request, tmp_path_factory):
    """Gives a function that returns the settings of an empty store. The module's tests run on each kind of database."""
    return lambda: new_store_settings(request, tmp_path_factory)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """English to German, word for word."""
    return prepared_translator(write_firefox_toy(tmp_path_factory.mktemp("toy") / "ende", "en", "de"))


@pytest.fixture(scope="session")
def tiny(tiny_m2m100):
    with App(translate_model=str(tiny_m2m100)) as app:
        yield app


@pytest.fixture(scope="session")
def t5(t5_small):
    with App(translate_model=str(t5_small)) as app:
        yield app


@pytest.fixture(scope="session")
def echo(echo_model):
    with App(translate_model=str(echo_model)) as app:
        yield app


@pytest.fixture(scope="session")
def smol(smollm):
    with App(translate_model="none", generate_model=str(smollm)) as app:
        yield app


@pytest.fixture(scope="session")
def reciting(reciter):
    with App(translate_model="none", generate_model=str(reciter)) as app:
        yield app


@pytest.fixture(scope="session")
def reciting_server(reciter, t5_small):
    with gunicorn(t5_small, generate_model=reciter) as server:
        yield server.wait_for()


@pytest.fixture(scope="session")
def chat_server(smollm, t5_small):
    with gunicorn(t5_small, generate_model=smollm, max_streams=2, max_queue_generate_tokens=700) as server:
        yield server.wait_for()
