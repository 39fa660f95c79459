"""`wordgate.Translator`. docs/python.md is its manual."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

from wordgate.api.python.disk import AnyFile, AnyPath
from wordgate.api.python.options import FileOptions, TextOptions, as_setting, settings_with
from wordgate.api.python.results import Detection, Language, TranslatedFile, Translation
from wordgate.core.errors import SettingsError, WordgateError

if TYPE_CHECKING:
    from wordgate.api.python.connection import Connection

Progress = Callable[[float], object]

URL_STARTS = ("http://", "https://", "unix:")


class Translator:
    """Translates with a model in this process, or with a server. Any number of threads and tasks may share one.

    Every method raises a WordgateError. `progress` is called with the share that is done, from 0 to 1, on the caller's
    own thread; if it raises, the call ends with that error.
    """

    def __init__(
        self,
        model: AnyPath | Sequence[AnyPath] | None = None,
        *,
        url: str | None = None,
        key: str | None = None,
        patience_s: float = 300,
        limits: bool = False,
        verbose: bool = False,
        **settings: object,
    ) -> None:
        """Without a URL, blocks until the model has loaded.

        model: a hub name, a folder, a route or a list; or a server's URL. With `url`, one of that server's models.
        patience_s: how long a call waits for a server that is loading, busy or restarting.
        limits: in this process too, refuse texts and files that are larger than a server takes.
        verbose: show downloads, conversions and warnings on standard error.
        settings: any WORDGATE_ setting in lower case, such as `threads=2`, in place of the environment's.
        """
        from wordgate.api.python.session import Session  # late, so that importing this class is quick

        name = None if model is None else as_setting(model)
        if name == "":
            raise SettingsError("model is empty. Leave it out to use the default.")
        if not (isinstance(patience_s, (int, float)) and patience_s >= 0):
            raise SettingsError("patience_s must be a number of seconds, 0 or more.")
        if url is None and name and name.lower().startswith(URL_STARTS):
            url, name = name, None
        if url is not None:
            if not url or settings:
                reason = f"A server has its own settings; leave out {min(settings)}." if url else "url is empty."
                raise SettingsError(reason)
            self._session = Session(partial(self._connect, url, key, patience_s), name)
        elif key is not None:
            raise SettingsError("A key is for a server. Give its url too.")
        else:
            from wordgate.api.python.local_model import LocalModel

            local = LocalModel(settings_with(settings), name, limits, verbose)
            self._session = Session(lambda: local.connection, local.named_model, local)
        weakref.finalize(self, self._session.stop)

    @staticmethod
    def _connect(url: str, key: str | None, patience_s: float) -> "Connection":
        from wordgate.api.python.connection import Connection, client_for

        return Connection(client_for(url, key), patience_s)

    # A string is also an iterable of strings, and takes the first.
    @overload
    def translate(  # type: ignore[overload-overlap]
        self,
        text: str,
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[TextOptions],
    ) -> Translation: ...

    @overload
    def translate(
        self,
        text: Iterable[str],
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[TextOptions],
    ) -> list[Translation]: ...

    def translate(
        self,
        text: str | Iterable[str],
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[TextOptions],
    ) -> Translation | list[Translation]:
        """One result for a string, and a list for several. Without `src_lang`, each one's language is detected."""
        return self._session.translate(text, {"tgt_lang": tgt_lang, "src_lang": src_lang, **options}, Event(), progress)

    def translate_file(
        self,
        file: AnyFile,
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        name: str | None = None,
        output: AnyPath | None = None,
        progress: Progress | None = None,
        **options: Unpack[FileOptions],
    ) -> TranslatedFile:
        """`file` is a path, bytes or a file object, and its name, or `name`, gives its format.

        Nothing is saved without `output`, a file or a folder. Raises OSError too.
        """
        fields = {"tgt_lang": tgt_lang, "src_lang": src_lang, **options}
        return self._session.translate_file(file, name, output, fields, Event(), progress)

    def detect(self, text: str) -> Detection:
        return self._session.detect(text, Event())

    def languages(self) -> list[Language]:
        return self._session.languages(Event())

    def translate_all(self, requests: Sequence[Any]) -> list[dict[str, Any] | WordgateError]:
        """For another server's handler: each request is the JSON body of POST /translate, or its fields.

        They run as one batch. Each has that route's answer, or its own error, in its place.
        """
        return self._session.answer_all(requests)

    @overload
    async def atranslate(  # type: ignore[overload-overlap]
        self,
        text: str,
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[TextOptions],
    ) -> Translation: ...

    @overload
    async def atranslate(
        self,
        text: Iterable[str],
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[TextOptions],
    ) -> list[Translation]: ...

    async def atranslate(
        self,
        text: str | Iterable[str],
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[TextOptions],
    ) -> Translation | list[Translation]:
        """As `translate`. Cancelling it drops its work."""
        call = partial(self._session.translate, text, {"tgt_lang": tgt_lang, "src_lang": src_lang, **options})
        return await self._session.threads.run(call, progress)

    async def atranslate_file(
        self,
        file: AnyFile,
        tgt_lang: str,
        src_lang: str | None = None,
        *,
        name: str | None = None,
        output: AnyPath | None = None,
        progress: Progress | None = None,
        **options: Unpack[FileOptions],
    ) -> TranslatedFile:
        """As `translate_file`. Cancelling it drops its work, and deletes its job."""
        fields = {"tgt_lang": tgt_lang, "src_lang": src_lang, **options}
        call = partial(self._session.translate_file, file, name, output, fields)
        return await self._session.threads.run(call, progress)

    async def adetect(self, text: str) -> Detection:
        return await self._session.threads.run(lambda cancelled, _: self._session.detect(text, cancelled), None)

    async def alanguages(self) -> list[Language]:
        return await self._session.threads.run(lambda cancelled, _: self._session.languages(cancelled), None)

    def close(self) -> None:
        """Ends the calls that are under way, and unloads the model. A program may also exit without it."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.threads.run(lambda *_: self.close(), None)
