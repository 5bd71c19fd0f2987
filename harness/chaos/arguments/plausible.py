"""Texts that suit a field's name. Each email address is at a domain reserved for examples."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from ..llm.guesses import Field, is_prose

if TYPE_CHECKING:
    from faker import Faker

_Make = Callable[["Faker"], str]


def _question(fake: "Faker") -> str:
    return f"Hello, I am {fake.first_name()}. Can you help me {fake.bs()}?"


def _phrase(fake: "Faker") -> str:
    return fake.catch_phrase()


_TEXTS: dict[str, _Make] = {
    "model|model_name|llm": lambda _: "gpt-4o-mini",
    "provider": lambda _: "openai",
    "id|sku|order": lambda fake: fake.bothify("??-####").upper(),
    "email|email_address|to|from|author|sender|recipient": lambda fake: fake.safe_email(),
    "(company|organi[sz]ation|vendor|supplier)(_name)?": lambda fake: fake.company(),
    "city|location|destination|origin|place": lambda fake: fake.city(),
    "address": lambda fake: fake.street_address(),
    "user|user_?name": lambda fake: fake.user_name(),
    "(?<!file_)(?<!table_)(?<!dir_)(?<!folder_)name|customer|person": lambda fake: fake.name(),
    "text|content|body|document|doc|thread|description": lambda fake: fake.paragraph(),
    "question|query|queries|input|prompt|task|request|message|goal|objective": _question,
}


def plausible(seed: int, field: Field) -> Iterator[str]:
    """What is left, such as a number, a date, a path or a command, gets a fixed, harmless value."""
    if field.kind == "string" and "format" not in field.schema:
        if field.is_like("query|input") and not is_prose(field):  # It is SQL, or code to run.
            return
        makers = [make for words, make in _TEXTS.items() if field.is_like(words)]
        for make in makers or [_phrase] * is_prose(field):
            yield make(_faker(f"{seed} {field.path} {field.index}"))


def question(seed: int) -> str:
    return _question(_faker(str(seed)))


def _faker(seed: str) -> "Faker":
    fake = shared_faker()
    fake.seed_instance(seed)
    return fake


@cache
def shared_faker() -> "Faker":
    """It is slow to import, and a sweep that is given its input does without it."""
    from faker import Faker

    return Faker("en_US")
