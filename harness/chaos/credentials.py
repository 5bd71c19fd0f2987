"""The credentials that a sweep is given."""

from .settings import Settings
from .values import plain
from .wire.messages import Request
from .wire.secrets import Secrets


def secrets_in(settings: Settings) -> Secrets:
    secrets = Secrets(plain(settings.input))
    for url in (settings.reset, settings.ledger):
        if isinstance(url, str) and "://" in url:
            secrets.learn(Request("POST", url))
    return secrets
