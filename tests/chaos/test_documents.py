"""Users' YAML is read as version 1.2, and a cassette as PyYAML wrote it."""

import math
from pathlib import Path

import pytest
import yaml

from stepstorm.chaos import BadSpec
from stepstorm.harness.chaos.wire.cassettes import load_vcr_yaml
from stepstorm.harness.chaos.wire.documents import load_yaml, read_document

TEXTS = ["NO", "yes", "on", "12:30", "2020-01-01", "2020-01-01 10:00:00", "1_000", "0b1", "=", "._"]
VALUES = {
    **{text: text for text in TEXTS},
    "010": 10,
    "0o10": 8,
    "0x1F": 31,
    "-7": -7,
    "1e3": 1000.0,
    ".5": 0.5,
    "-.inf": -math.inf,
    "True": True,
    "~": None,
    "": None,
    "'1'": "1",
}


def read(text, *loader):
    Path("in.yaml").write_text(text)
    return read_document(Path("in.yaml"), "--input", *loader)


@pytest.mark.parametrize(("text", "value"), VALUES.items())
def test_the_core_schema(text, value):
    assert repr(read(f"key: {text}\n")) == repr({"key": value})


def test_aliases_and_merges_work_and_a_file_may_ask_for_the_old_version():
    assert read("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": 1, "y": 3}
    assert read("%YAML 1.1\n---\n[NO, 12:30]") == [False, 750]
    assert read("# nothing") is None


def test_what_pyyaml_wrote_means_what_it_meant():
    document = {"texts": ["1e3", "0o10", "09", "NO"], "bytes": b"\xff", "number": 1e20}
    assert read(yaml.dump(document), load_vcr_yaml) == document


def doubling(form):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n}: &a{n} {form.replace('*', f'*a{n - 1}')}\n" for n in range(1, 60)
    )


@pytest.mark.parametrize("loader", [load_yaml, load_vcr_yaml])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (doubling("[*, *]"), "aliases that add over 100,000 values"),
        (doubling("{<<: [*, *]}"), "aliases"),
        (f"a: &a {'x' * 70_000}\nb: [{'*a, ' * 1000}]", "past 64 MiB"),
        ("&a [*a]", "aliases"),
        ("- " * 100_000, "nested too deeply"),
        ("a:\n\t- 1", "line 2.*cannot start any token"),
        ("a: 1\n---\nb: 2", r"not plain YAML \(see line 2\)"),
        ("a: !Thing 1", "not plain YAML"),
        ("a: !!bool perhaps", "not plain YAML"),
    ],
    ids=["lists", "merges", "text", "itself", "deep", "tab", "two", "tag", "mistagged"],
)
def test_refusals(loader, text, words):
    with pytest.raises(BadSpec, match=words):
        read(text, loader)


def test_a_key_that_is_given_twice_is_refused():
    with pytest.raises(BadSpec, match=r"\(see line 2\): a key is given twice"):
        read("a: 1\na: 2")
