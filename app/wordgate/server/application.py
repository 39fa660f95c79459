"""`wordgate serve`: Gunicorn with our configuration, reading nothing from the working folder."""

from gunicorn.app.base import BaseApplication

from wordgate.server.config import gunicorn_options


class Application(BaseApplication):  # type: ignore[misc]
    def load_config(self) -> None:
        for name, value in gunicorn_options().items():
            self.cfg.set(name, value)
