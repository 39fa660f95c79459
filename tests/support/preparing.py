"""Put a model in the cache from this process, which has imported transformers. A server's subprocess takes seconds to.

A first start through that subprocess has its own tests, which give it an empty cache or a list of new models.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wordgate.core.errors import ModelError
from wordgate.core.settings import Settings
from wordgate.models.families import holds_translator
from wordgate.models.prepare import prepare
from wordgate.models.prepared import PrepareRequest


def translator_request(folder):
    return PrepareRequest.for_translator(replace(Settings.from_environment(), translate_model=str(folder)))


def prepared_translator(folder):
    prepare(translator_request(folder))
    return folder


def prepared_generator(folder):
    prepare(PrepareRequest.for_generator(replace(Settings.from_environment(), generate_model=str(folder))))
    return folder


def prepare_folders(settings):
    """Those that a start would prepare at once. It is left to the start to report what is wrong with one."""
    translator, generator = (Path(name or "none") for name in (settings.translate_model, settings.generate_model))
    with suppress(ModelError, OSError):
        if translator.is_dir() and holds_translator(translator):
            prepare(PrepareRequest.for_translator(settings))
    with suppress(ModelError, OSError):
        if generator.is_dir():
            prepare(PrepareRequest.for_generator(settings))
