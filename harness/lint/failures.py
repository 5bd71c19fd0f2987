"""Which calls are taken to be able to fail, and which `except` clauses stop them."""

import ast
import asyncio
import inspect
import json
import re
import sys
from collections.abc import Sequence
from datetime import datetime
from logging import Logger
from typing import Any

from ..model.facts import Kind
from ..usercode.places import is_library

_FRAMEWORKS = ("langgraph", "langchain", "deepagents", "stepstorm")
_HARMLESS_LIBRARIES = ("typing_extensions", "structlog", "loguru", "rich", "langsmith")
_OUTSIDE = (
    *("_io", "io", "socket", "ssl", "http", "urllib", "smtplib", "imaplib", "ftplib", "xmlrpc"),
    *("sqlite3", "_sqlite3", "dbm", "shelve", "shutil", "subprocess"),
)
_PARSERS = set(map(id, (json.loads, json.load, int, float)))
_HARMLESS_METHODS = {
    *(name for cls in (str, list, dict, set, float, datetime) for name in dir(cls)),
    *(name for cls in (Logger, re.Match, re.Pattern) for name in dir(cls)),
    *("model_dump", "model_copy", "dict", "text", "pretty_print", "pretty_repr", "total_seconds"),
}
_SERVICE = re.compile(r"([\w.]+[._])?(store|client|session|db|redis|collection)")
_REQUESTS_ERRORS = {"requests": "ConnectionError", "requests-status": "HTTPError"}


def package_of(thing: Any) -> str:
    """Of a function, a method or a class."""
    if not (inspect.isroutine(thing) or isinstance(thing, type)):
        return ""
    owner = type(getattr(thing, "__self__", None))  # A method in C names no module itself.
    return str(
        getattr(thing, "__module__", None) or getattr(thing, "__objclass__", owner).__module__
    ).partition(".")[0]


def is_framework(function: Any) -> bool:
    return package_of(function).startswith(_FRAMEWORKS) and is_library(
        function.__code__.co_filename
    )


def parses(callee: Any) -> bool:
    return id(callee) in _PARSERS


def calls_out(callee: Any) -> bool:
    """It leaves the process, or is another library's. The user's own source is read instead."""
    package, module = package_of(callee), str(getattr(callee, "__module__", ""))
    if not package or (isinstance(callee, type) and issubclass(callee, BaseException)):
        return False
    if package in sys.stdlib_module_names:
        # What is awaited can be cancelled.
        return callee is asyncio.sleep or (package in _OUTSIDE and module != "urllib.parse")
    if package.startswith(_FRAMEWORKS):
        return inspect.ismethod(callee) and ".store." in module
    file = getattr(sys.modules.get(package), "__file__", None)
    return bool(file and is_library(file)) and package not in _HARMLESS_LIBRARIES


def method_calls_out(name: str) -> bool:
    """Of an object that is not known. It may, unless plain data has a method of that name."""
    return name not in _HARMLESS_METHODS


def unsure_callee(call: ast.Call) -> ast.expr | None:
    """What calls out if nothing is known of it: a function, or what is named like a service."""
    if isinstance(call.func, ast.Attribute):
        return call.func.value if _SERVICE.fullmatch(ast.unparse(call.func.value)) else None
    return call.func if isinstance(call.func, ast.Name) else None


def catches(classes: Sequence[Any], kind: Kind, culprit: Any) -> bool:
    """`culprit` is the class that is raised, or the function that is called, if either is known."""
    caught = tuple(cls for cls in classes if isinstance(cls, type))
    if kind in _REQUESTS_ERRORS:
        culprit = getattr(sys.modules["requests"], _REQUESTS_ERRORS[kind])
    if isinstance(culprit, type) and issubclass(culprit, BaseException):
        return issubclass(culprit, caught)
    is_its_own = any(package_of(cls) == package_of(culprit) for cls in caught)
    return is_its_own or issubclass(Exception, caught)
