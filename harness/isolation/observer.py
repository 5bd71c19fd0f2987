"""What a guard tells of the things that it lets through because the user named them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .addresses import Address

Verb = Literal["write", "append to", "create", "remove", "move", "change"]


@dataclass(frozen=True, slots=True)
class Driver:
    dialect: str
    error: type[Exception]
    """What it raises when the database is out of reach."""
    abandon: Callable[[Any], None]
    """Rolls a connection's transaction back, as the end of its process would."""


@dataclass(frozen=True, eq=False, slots=True)
class Statement:
    """SQL that is about to run."""

    connection: object
    driver: Driver
    text: str
    parameters: Any
    count_rows: Callable[[str], int]
    """Of a table, as this connection sees it."""


class Observer:
    """It is told before the act, and may raise to prevent it. This one takes no interest."""

    def file(self, verb: Verb, path: str, source: str | None = None) -> None:
        """A file that is written by moving another onto it has that one as its `source`."""

    def writing(self, path: str) -> None:
        """Bytes go to a file that has been open for a while."""

    def reading(self, path: str) -> None: ...

    def reading_settings(self, path: str) -> None:
        """Any file whose name says that it may hold some, whether or not it was named."""

    def program(self, arguments: list[str]) -> None: ...

    def sending(self, address: Address) -> None:
        """Bytes go out on a real socket."""

    def temporary(self, path: str) -> None:
        """`tempfile` is about to make this file or folder."""

    def connected(self, connection: Any, path: str | None) -> None:
        """To a SQLite database, named or not. One in memory has no path."""

    def follows(self, connection: Any, text: str) -> bool:
        """Whether it is to be told of this statement, although the database needs no naming."""
        return False

    def statement(self, statement: Statement) -> Callable[[int], None]:
        """Returns what to call, with the number of rows changed, if the statement succeeds."""
        return lambda rows: None

    def transaction_ended(self, connection: Any, committed: bool) -> None: ...
