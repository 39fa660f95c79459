"""Gunicorn's configuration, for both `gunicorn` in a checkout and `wordgate serve`."""

import sys
from typing import Any

from wordgate.errors import SettingsError
from wordgate.gpus import generator_gpu
from wordgate.hardware import worker_count
from wordgate.server.arbiter import take_over
from wordgate.settings import Settings


def gunicorn_options() -> dict[str, Any]:
    try:
        settings = Settings.from_environment()
        gpu = generator_gpu(settings)
    except SettingsError as error:
        sys.exit(f"wordgate: {error}")
    if not settings.models:
        sys.exit(
            "wordgate: WORDGATE_TRANSLATE_MODEL and WORDGATE_GENERATE_MODEL are none, which leaves nothing to serve."
        )
    return {
        # Only a name for Gunicorn's log: each worker builds its own app around its own models.
        "wsgi_app": "wordgate.api.factory:create_app",
        "proc_name": "wordgate",
        "bind": settings.bind,
        "workers": worker_count(settings, owns_gpu=bool(gpu)),
        "worker_class": "gevent",
        "on_starting": take_over,
        # Outlasts Nginx's idle upstream connections, so that Nginx is the one to close them.
        "keepalive": 75,
        # Long enough to finish a document that was accepted just before a stop.
        "graceful_timeout": 600,
        # Its default path is shared by every instance on the host.
        "control_socket_disable": True,
    }
