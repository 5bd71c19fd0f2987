"""What a user is told when Node or a package is missing, too old or broken."""

import json

import pytest
from node_side import JS_FOLDER, needs_node

RUN = ("run", "--target", "langgraph-js", "--suite", "tools", "--examples", 2)
PACKAGES = ("@langchain/langgraph", "@langchain/core", "zod", "@sinonjs/fake-timers")


def refusal(outcome):
    assert (outcome.code, outcome.out) == (2, "")
    [line] = outcome.err.splitlines()
    return line


def install(folder, name, version="1.7.5", source=""):
    package = folder / "node_modules" / name
    package.mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": name, "version": version}))
    (package / "index.js").write_text(source)


def test_without_node(stepstorm_cli, folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    assert "needs Node 20 or later, and there is no 'node'" in refusal(stepstorm_cli(*RUN))


@pytest.mark.parametrize(
    ("script", "told"),
    [("echo v18.19.1", "is v18.19.1"), ("echo", "no known version"), ("exit 7", "does not run")],
)
def test_with_an_unfit_node(stepstorm_cli, folder, monkeypatch, script, told):
    (folder / "node").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    line = refusal(stepstorm_cli(*RUN))
    assert "needs Node 20 or later" in line
    assert told in line


@needs_node
@pytest.mark.parametrize("present", [0, 3])
def test_the_install_line_names_just_what_is_missing(stepstorm_cli, folder, present):
    for name in PACKAGES[:present]:
        install(folder, name)
    assert refusal(stepstorm_cli(*RUN)).endswith(f": npm install {' '.join(PACKAGES[present:])}")


@needs_node
@pytest.mark.parametrize(
    ("version", "told"),
    [("1.3.9", "1.4 or later"), ("0.9.0", "1.4 or later"), ("1.10.0", "does not load")],
)
def test_with_an_unfit_langgraph(stepstorm_cli, folder, version, told):
    for name in PACKAGES:
        install(folder, name, version, source="throw new Error('broken');")
    line = refusal(stepstorm_cli(*RUN))
    assert told in line
    assert "npm install @langchain/langgraph" in line


@needs_node
def test_packages_are_found_above_the_current_folder(stepstorm_cli, folder, monkeypatch):
    (folder / "node_modules").symlink_to(JS_FOLDER / "node_modules")
    (folder / "my app").mkdir()
    monkeypatch.chdir(folder / "my app")
    outcome = stepstorm_cli("check-adapter", "--target", "langgraph-js")
    assert outcome.code == 0, outcome.out
    assert "The adapter passed" in outcome.out
