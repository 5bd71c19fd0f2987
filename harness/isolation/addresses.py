"""Where a connection goes."""

import os
from typing import NamedTuple, Self
from urllib.parse import urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    host: str
    port: int
    """0 for the path of a Unix socket, and for a name that is only looked up."""

    @classmethod
    def of(cls, host: str | bytes, port: int) -> Self:
        return cls(os.fsdecode(host).strip("[]").rstrip(".").lower(), port)

    @classmethod
    def in_url(cls, url: str) -> Self:
        parts = urlsplit(url)
        return cls.of(parts.hostname or "", parts.port or DEFAULT_PORTS.get(parts.scheme, 0))

    @classmethod
    def of_socket(cls, address: object) -> Self:
        if isinstance(address, tuple):
            return cls.of(*address[:2])
        assert isinstance(address, str | bytes | os.PathLike)
        return cls(os.fsdecode(address), 0)

    def origin(self, tls: bool) -> str:
        scheme = "https" if tls else "http"
        return f"{scheme}://{str(self).removesuffix(f':{DEFAULT_PORTS[scheme]}')}"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host and self.host[0] != "/" else self.host
        return f"{host}:{self.port}" if self.port else host
