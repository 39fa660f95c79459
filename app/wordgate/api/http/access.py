"""Who is calling, and whether they may: API keys, rate limits and trusted proxies. It covers every route."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

from flask import Flask, g, request

from wordgate.api.http.body import Form, check_url, read_fields
from wordgate.api.http.protocol import Protocol, Protocols
from wordgate.api.http.uploads import read_upload_form
from wordgate.core.callers import Callers
from wordgate.core.errors import TooLargeError, UnauthorizedError, WordgateError
from wordgate.runtime import Runtime

REMEMBERED_ADDRESSES = 256  # since parsing one takes longer than all else that the gate does


class Gate:
    def __init__(self, runtime: Runtime, protocols: Protocols) -> None:
        self._settings, self._protocols = runtime.settings, protocols
        self._callers = Callers(runtime.settings, runtime.host.folder)
        self._trusts = lru_cache(REMEMBERED_ADDRESSES)(runtime.settings.trusts)

    def register(self, app: Flask) -> None:
        app.extensions["gate"] = self
        app.before_request(self._admit_request)

    def _admit_request(self) -> None:
        check_url(self._settings)
        if request.method == "OPTIONS":
            is_open = bool(self._settings.cors_origins and request.origin)  # a preflight
        else:
            is_open = request.blueprint in self._protocols.static_blueprints
        if is_open:
            return
        path = request.path
        protocol, key = self._protocol_and_key(path)
        g.protocol = protocol
        try:
            g.caller = self.admit(request.environ, path, g.entry.fields, key)
        except UnauthorizedError as error:
            error.status = protocol.bad_key_status
            raise
        g.lacks_key = self._checks_keys(path) and "key" not in g.entry.fields

    def _protocol_and_key(self, path: str) -> tuple[Protocol, str]:
        """The body is read before the caller is known only where it may hold a key or choose the protocol."""
        owner, *sharers = candidates = self._protocols.on(path)
        if not sharers and not owner.key_field:
            return owner, ""
        if path in owner.upload_paths:
            return owner, self._key_in_upload(owner.key_field or "")
        fields: dict[str, Any] = {}
        with suppress(WordgateError):  # reported once the caller is known
            fields = read_fields(self._settings)
        if request.query_string and not isinstance(fields, Form):  # a form has the query's already
            fields = request.args.to_dict() | fields
        protocol = next((each for each in candidates if each.claims(path, fields)), owner)
        if not protocol.key_field:
            return protocol, ""
        return protocol, str(fields.get(protocol.key_field) or request.args.get(protocol.key_field, ""))

    def _key_in_upload(self, field: str) -> str:
        if not self._checks_keys(request.path):
            return ""
        in_query = request.args.get(field, "")
        try:
            return str(read_upload_form(self._settings).fields.get(field, ""))
        except WordgateError as error:  # reported once the caller is known
            if isinstance(error, TooLargeError) and not in_query and "Authorization" not in request.headers:
                raise  # the key may be in what was not read, so it cannot be said to be missing
            return in_query

    def admit(self, environ: dict[str, Any], path: str, log_fields: dict[str, Any], key: str = "") -> str:
        """Returns the caller. `key` is one that was sent as a field. Raises a WordgateError."""
        caller = log_fields["client"] = self._client_address(environ)
        scheme, _, in_header = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() not in self._protocols.auth_schemes:
            in_header = ""
        keys = [each for each in (in_header, key) if each.strip()]
        if self._checks_keys(path) and (keys or not self._protocols.is_key_optional(path)):
            caller = self._identify(caller, keys, log_fields)
        if path not in self._protocols.probe_paths:
            self._callers.count(caller)
        return caller

    def _checks_keys(self, path: str) -> bool:
        is_open = path in self._protocols.health_paths or path in self._settings.open_paths
        return bool(self._settings.api_keys) and not is_open

    def _identify(self, address: str, keys: list[str], log_fields: dict[str, Any]) -> str:
        """Either key will do: a client may insist on filling one place while its user can set only the other."""
        if len(keys) > 1:
            with suppress(UnauthorizedError):
                return self._callers.identify(address, keys[1], log_fields)
        return self._callers.identify(address, keys[0] if keys else "", log_fields)

    def _client_address(self, environ: dict[str, Any]) -> str:
        """Walk back through X-Forwarded-For for as long as the one who wrote the entry is a trusted proxy."""
        address: str = environ.get("REMOTE_ADDR") or "unix"
        hops = environ.get("HTTP_X_FORWARDED_FOR", "").split(",")
        while hops and self._trusts(address):
            try:
                address = _usual_spelling(hops.pop().strip())
            except ValueError:
                break
        return address


@lru_cache(REMEMBERED_ADDRESSES)
def _usual_spelling(address: str) -> str:
    return str(ip_address(address))
