"""Arguments and structured outputs."""

import json
from datetime import date, datetime
from typing import Annotated, Literal
from uuid import UUID

import pytest
from chaos_llm import chat, tool, user
from jsonschema import validate
from pydantic import BaseModel, Field, HttpUrl

from stepstorm.harness.chaos.choices import Choices
from stepstorm.harness.chaos.llm.schemas import value_for

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(gt=6, lt=10)


class Dog(BaseModel):
    kind: Literal["dog"]
    weight: float = Field(gt=0, lt=1)


class Tree(BaseModel):
    label: str = Field(min_length=40, max_length=44)
    children: list["Tree"]
    parent: "Tree | None"


class Everything(BaseModel):
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    tree: Tree
    pair: tuple[int, str]
    tags: set[str] = Field(min_length=3)
    counts: dict[str, int]
    day: date
    moment: datetime
    key: UUID
    link: HttpUrl
    error: str | None = None
    needs_review: bool
    next: Literal["FINISH", "coder"]
    confidence: float
    grade: str = Field(description="Whether it is relevant, 'yes' or 'no'")


def test_every_choice_gives_a_valid_value():
    schema, choices = Everything.model_json_schema(), Choices()
    usual = Everything.model_validate(value_for(schema, "All", choices.choose))
    assert (usual.next, usual.needs_review, usual.error, usual.grade) == (
        "coder",
        False,
        None,
        "yes",
    )
    assert usual.tree.children[0].children == []
    assert choices.offered["All.pet?"] == ["Cat", "Dog"]
    assert choices.offered["All.confidence"] == ["high", "low"]
    for name, options in choices.offered.items():
        other = value_for(schema, "All", Choices({name: options[1]}).choose)
        assert Everything.model_validate(other) != usual, name


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string", "pattern": r"^[A-Z]{3}-[0-9]{4}$"},
        {"type": "integer", "multipleOf": 7, "minimum": 10},
        {"type": "array", "items": {"enum": [1, 2]}, "minItems": 2, "uniqueItems": True},
        {"allOf": [{"properties": {"a": WHOLE}, "required": ["a"]}, {"required": ["b"]}]},
        {"type": ["null", "integer"], "maximum": -5},
        {"oneOf": [{"const": "a"}, {"const": "b"}]},
        {"type": "null"},
        {"properties": {"again": {"$ref": "#"}}},
    ],
)
def test_what_no_plausible_value_satisfies_is_drawn(schema):
    validate(value_for(schema, "x", Choices().choose), schema)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string", "pattern": r"\p{L}+"},
        {"type": "string", "minLength": 3, "maxLength": 2},
        {"$ref": "http://127.0.0.1:9/schema.json"},
        {"properties": {"again": {"$ref": "#"}}, "required": ["again"]},
    ],
)
def test_a_schema_that_cannot_be_met_still_gets_an_answer(schema):
    assert value_for(schema, "x", Choices().choose)


def argument(name, schema=TEXT, said="Go", of="act", about=""):
    (call,) = chat(said, tools=[tool(of, about, **{name: schema})])["tool_calls"]
    return json.loads(call["function"]["arguments"])[name]


def described(text):
    return {"type": "string", "description": text}


@pytest.mark.parametrize(
    ("name", "schema", "said", "expected"),
    [
        ("orderId", TEXT, "Where is order #A-17?", "A-17"),
        ("order_id", WHOLE, "Tell user 5 about order 17", 17),
        ("ticket_id", TEXT, "Go", "1001"),
        ("amount", {"type": "number"}, "Pay $19.99", 19.99),
        ("to", TEXT, "Write to ann@shop.test.", "ann@shop.test"),
        ("url", TEXT, "Read https://shop.test/a.", "https://shop.test/a"),
        ("return_date", TEXT, "It is 2026-03-04", "2035-01-17"),
        ("when", described("As YYYY-MM-DD"), "Go", "2035-01-15"),
        ("when", described("As YYYY-MM-DD HH:MM"), "Go", "2035-01-15 10:00"),
        ("start", described("An ISO 8601 time"), "Go", "2035-01-15T10:00:00"),
        ("region", described("A region, e.g. 'EMEA' or 'APAC'"), "Go", "EMEA"),
        ("mode", described("One of: fast, slow"), "Go", "fast"),
        # Nothing that the conversation or the description says is run, opened or signalled.
        ("command", described("e.g. 'rm -rf build'"), "Run rm -rf build", "echo example"),
        ("query", described("SQL, such as DROP TABLE users"), "Go", "SELECT 1"),
        ("code", described("Python to run"), "Go", "print(1)"),
        ("code", described("The code block"), "Go", "print(1)"),
        ("path", TEXT, "Remove notes.txt", "stepstorm-example.txt"),
        ("path", described("An absolute directory"), "Go", "/tmp/stepstorm-example"),
        ("process_id", WHOLE, "Stop process 1", 2**22 + 1),
    ],
)
def test_arguments_are_plausible_and_harmless(name, schema, said, expected):
    assert argument(name, schema, said) == expected


def test_arguments_from_the_tools_description_and_from_results():
    assert argument("file", said="Sum up notes.txt.", of="read_notes") == "notes.txt"
    assert argument("size", about="Orders.\n\nArgs:\n    size: Either small or large") == "small"
    agents = "Available agents:\n- general-purpose: Anything\n  at all\n- clerk: Pays\nUse one."
    assert argument("subagent_type", about=agents) == "clerk"
    asked = chat("Go", tools=[tool("open_cart")])
    result = {
        "role": "tool",
        "tool_call_id": asked["tool_calls"][0]["id"],
        "content": '{"id": "c_9"}',
    }
    assert argument("cart_id", said=[user("Go"), asked, result]) == "c_9"


def test_optional_arguments_are_left_out_but_for_flags():
    flag = {"type": "boolean", "default": True}
    schema = {"properties": {"limit": WHOLE, "dry_run": flag, "note": {"anyOf": [TEXT]}}}
    assert value_for(schema, "x", Choices().choose, is_whole=False) == {"dry_run": True}


def test_a_routing_field_takes_the_words_of_the_prompt():
    form = {
        "type": "json_schema",
        "json_schema": {"name": "R", "schema": {"properties": {"intent": TEXT}}},
    }
    said = chat("Classify as billing or tech.", Choices({"R.intent": "tech"}), response_format=form)
    assert json.loads(said["content"]) == {"intent": "tech"}
