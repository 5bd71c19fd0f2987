"""Gives a missing key to the code that needs it, at the moment that it asks.

None is put into the environment. There it would keep `load_dotenv` from loading the real one, and
would switch on whatever looks for a key to pick a provider or to start tracing.
"""

import ast
import linecache
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, takewhile
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

from ..redaction import SECRETS
from .needs import Lookup, lookup_at
from .places import is_library

KEY = "sk-stepstorm-placeholder"

_TRACING = re.compile(r"(LANGSMITH|LANGCHAIN)_TRACING(_V2)?")
_TRACERS = re.compile(r"LANG(SMITH|CHAIN|FUSE|WATCH)_|(LOGFIRE|SENTRY|OTEL|DD|OPIK|WANDB|ARIZE)_")
_KEY_NAME = re.compile(r"\w*((_|API)KEY|TOKEN|SECRET|PASSWORD)(_\d+)?", re.IGNORECASE)
_PROVIDER_KEY = re.compile(r"([A-Z0-9]+)_(?:\w+_)?API_(?:KEY|TOKEN)")
_MODEL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY")
_READERS = ("langchain_core.utils", "decouple", "environs", "starlette.config")
"""They look a variable up for whoever names it."""
_IN_ITS_PLACE = {
    "ANTHROPIC_API_KEY": ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE"),
    "AZURE_OPENAI_API_KEY": ("AZURE_OPENAI_AD_TOKEN", "OPENAI_API_KEY"),
    "GOOGLE_API_KEY": ("GEMINI_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
    "GEMINI_API_KEY": ("GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
}
"""A placeholder would win over these, which are real."""
_AZURE = {"AZURE_OPENAI_ENDPOINT": None, "OPENAI_API_VERSION": "2024-10-21"}
_AWS = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": KEY, "AWS_DEFAULT_REGION": "us-east-1"}
_BY_NAME = (
    (r"URL|URI|ENDPOINT|BASE|WEBHOOK", "https://{host}"),
    (r"HOST|SERVER|DOMAIN", "{host}"),
    (r"EMAIL|SENDER|FROM", "someone@example.com"),
    (r"MODEL", "gpt-4o-mini"),
    (r"PORT|MAX|LIMIT|COUNT|SIZE|TIMEOUT|RETRIES|TEMPERATURE", "1"),
)

_Environ: Any = type(os.environ)
_active: list["Placeholders"] = []


class Placeholders:
    def __init__(
        self, listed: Mapping[str, str], in_files: Mapping[str, str], given: set[str]
    ) -> None:
        """`listed` has the project's variables with their examples, and `in_files` real values."""
        self.given = given
        self._listed, self._in_files = listed, in_files
        self._lookups: dict[tuple[CodeType, int, bool], Lookup] = {}

    @contextmanager
    def offered(self) -> Iterator[None]:
        SECRETS.add(KEY)  # So that a URL with a key in it has one name, whether the key is real.
        before, os.environ.__class__ = type(os.environ), _Offering
        _active.append(self)
        _forget_tracing()
        try:
            yield
        finally:
            _active.remove(self)
            os.environ.__class__ = before
            _forget_tracing()

    def value(self, name: str, asker: FrameType, is_demanded: bool) -> str | None:
        """For a variable that is unset or empty. `os.environ[name]` demands it."""
        if asker.f_code is os.getenv.__code__ and asker.f_back:
            asker = asker.f_back
        if _module_of(asker) in ("os", "collections.abc"):  # It is being copied, set or removed.
            return None
        if is_library(asker.f_code.co_filename):
            value = self._for_library(name, asker, is_demanded)
        else:
            is_known = _KEY_NAME.fullmatch(name) or name in self._listed
            is_needed = is_known and (is_demanded or self._is_needed(name, asker))
            value = self._made_up(name) if is_needed else None
        if value:
            self.given.add(name)
        return value

    def for_settings(self, schema: Any) -> Iterator[tuple[str, str]]:
        """pydantic-settings reads the whole environment, so its class says what it needs."""
        prefix = schema.model_config.get("env_prefix") or ""
        has_model = any(_is_set(name) or self._in_files.get(name) for name in _MODEL_KEYS)
        for attribute, field in schema.model_fields.items():
            alias = field.validation_alias
            name = alias if isinstance(alias, str) else prefix + attribute
            known = name.upper()
            is_wanted = field.is_required() and (_KEY_NAME.fullmatch(name) or known in self._listed)
            is_wanted = is_wanted or (known in _MODEL_KEYS and not field.default and not has_model)
            is_in_file = schema.model_config.get("env_file") and self._in_files.get(known)
            if is_wanted and not (is_in_file or _is_set(name) or _is_set(known)):
                self.given.add(known)
                yield name, self._made_up(known)

    def _is_needed(self, name: str, asker: FrameType) -> bool:
        code, is_key = asker.f_code, bool(_KEY_NAME.fullmatch(name))
        if (place := (code, asker.f_lasti, is_key)) not in self._lookups:
            _, line, _, column = next(islice(code.co_positions(), asker.f_lasti // 2, None))
            tree = ast.parse("".join(linecache.getlines(code.co_filename)))
            self._lookups[place] = lookup_at(tree, (line, column), is_key)
        lookup = self._lookups[place]
        if "switches" not in lookup.uses:
            return "needs" in lookup.uses or not _TRACERS.match(name)
        rivals = {*lookup.neighbours, *(_MODEL_KEYS if name in _MODEL_KEYS else ())}
        has_rival = any(_KEY_NAME.fullmatch(rival) and _is_set(rival) for rival in rivals)
        return "needs" in lookup.uses and not has_rival and not _TRACERS.match(name)

    def _for_library(self, name: str, asker: FrameType, is_demanded: bool) -> str | None:
        module = _module_of(asker)
        if module == "openai.lib.azure" and name in _AZURE:
            return _AZURE[name] or self._made_up(name)
        if module.startswith("botocore.") and name in _AWS:
            has_own = _is_set("AWS_PROFILE") or os.path.isdir(os.path.expanduser("~/.aws"))
            return None if has_own else _AWS[name]
        if _TRACERS.match(name) or any(map(_is_set, _IN_ITS_PLACE.get(name, ()))):
            return None
        if asker.f_code.co_name == "get_from_env" and asker.f_locals.get("default", "") is None:
            return self._made_up(name)  # LangChain raises without it.
        if is_demanded and _KEY_NAME.fullmatch(name) and _real(name) is None:
            return KEY
        if not (provider := _PROVIDER_KEY.fullmatch(name)):
            return None
        # A provider's own client needs its key. Any other library only looks which there are.
        frames = (frame for frame, _ in walk_stack(asker))
        callers = takewhile(lambda frame: is_library(frame.f_code.co_filename), frames)
        own = re.compile(rf"(?<![a-z]){provider[1].lower()}")
        is_own = any(own.search(_module_of(frame)) for frame in callers)
        return KEY if is_own or module.startswith(_READERS) else None

    def _made_up(self, name: str) -> str:
        if _KEY_NAME.fullmatch(name):
            return KEY
        example = self._listed.get(name, "")
        if example and not re.search(r"(?i)your|<.*>|\.\.\.|xxx", example):
            return example
        host = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") + ".example"
        fit = (form for words, form in _BY_NAME if re.search(rf"(^|_)({words})(_|$)", name))
        return next(fit, "placeholder").format(host=host)


class _Offering(_Environ):  # type: ignore[misc]
    """The class of `os.environ` while placeholders are offered."""

    def __getitem__(self, name: str) -> str:
        offered = _real(name, self) or _offer(name, sys._getframe(1), is_demanded=True)
        return offered or _Environ.__getitem__(self, name)

    def __contains__(self, name: str) -> bool:
        return _real(name, self) is not None or bool(_offer(name, sys._getframe(1)))

    def get(self, name: str, default: Any = None) -> Any:
        if value := _real(name, self):
            return "false" if _active and _TRACING.fullmatch(name) else value
        offered = None if default else _offer(name, sys._getframe(1))
        return offered or (default if value is None else value)

    def items(self) -> Any:
        whole, asker = _Environ.items(self), sys._getframe(1)
        if not (_active and asker.f_back and _module_of(asker).startswith("pydantic_settings")):
            return whole
        schema = getattr(asker.f_back.f_locals.get("self"), "settings_cls", None)
        return (dict(whole) | dict(_active[-1].for_settings(schema) if schema else ())).items()


def _offer(name: str, asker: FrameType, *, is_demanded: bool = False) -> str | None:
    """Code may keep `os.environ.get`, and call it when nothing is offered any more."""
    return next((it.value(name, asker, is_demanded) for it in _active[-1:]), None)


def _real(name: str, environ: Any = os.environ) -> str | None:
    try:
        value: str = _Environ.__getitem__(environ, name)
    except KeyError:
        return None
    return value


def _is_set(name: str) -> bool:
    return bool(_real(name))


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _forget_tracing() -> None:
    """LangSmith remembers what it has read."""
    if read := getattr(sys.modules.get("langsmith.utils"), "get_env_var", None):
        getattr(read, "cache_clear", lambda: None)()
