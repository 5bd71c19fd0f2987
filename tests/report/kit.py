"""Small reports, and independent parsers for what is published."""

from dataclasses import dataclass, field
from functools import cache, partial
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from judging import play
from junitparser import JUnitXml
from known_findings import replays

from stepstorm.api.reports import outlines
from stepstorm.harness.conformance.report import ClauseResult, RunFinding, RunReport
from stepstorm.harness.model.baseline import BaselineResult, Known, Stale
from stepstorm.harness.model.replay import TargetId
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.report.formats import text_of
from stepstorm.harness.report.records import HarnessError

SCRIPT = "<script>alert(1)</script>"
CONTROLS = "\x00\x07\x1b[2J\r\n\x85\u2028\u202e\uffff"
MARKUP = "]]> --> </pre></title></svg> \"'&amp; `` ``` | \\| **x** [a](b) www.a.org @me {{ 7*7 }}"

KNOWN = Known(id="b/old", check="b", summary="it was lost", reason="we never resume")
STALE = Stale(id="a/mended", reason="reported upstream")
ERROR = HarnessError(source="trace", error="KeyError: 3", frames=("trace.py:1",))


def finding(name, scenario, history, events, summary="expected one; observed two"):
    check, _, kind = name.partition("/")
    return RunFinding(
        id=name,
        check=check,
        kind=kind,
        summary=summary,
        replay="found it.json",
        rule="The rule.",
        expected="one",
        observed="two",
        occurrences=2,
        shrink_runs=3,
        scenario=scenario,
        events=events,
        history=history,
    )


def played(scenario, name="a/new"):
    """A finding that blames the last start in the reference engine's history."""
    scenario = Scenario.model_validate(scenario)
    history = play(scenario)
    starts = [event.seq for event in history if event.event == "began"]
    return finding(name, scenario, history, starts[-1:])


@cache
def plain(name="a/new"):
    return played({"graph": {"nodes": [{"name": "n"}], "entry": ["n"]}}, name)


@cache
def upstream(engine="langgraph"):
    """Every known finding on the engine."""
    return tuple(
        finding(name, it.scenario, it.evidence.history, it.evidence.events, it.summary)
        for name, it in replays(engine).items()
    )


def report(verdicts=None, engine="toy 1.0", **fields):
    name, version = engine.rsplit(" ", 1)
    clauses = tuple(
        ClauseResult(
            id=clause,
            suite="s",
            verdict=verdict,
            exercised=5 * (verdict in ("pass", "fail", "differs")),
            basis="documented",
        )
        for clause, verdict in ({"a": "pass"} if verdicts is None else verdicts).items()
    )
    target = TargetId(name=name, version=version)
    common = {"seed": 1, "scenarios": 9, "profile": "spec", "digest": "", "command": "run"}
    return RunReport(target=target, clauses=clauses, **common | fields)


def written(format, reports):
    return text_of(format, outlines(reports), Path("report"))


html, junit, markdown = (partial(written, name) for name in ("html", "junit", "markdown"))


def baseline(**fields):
    return BaselineResult(file="known.json", **fields)


def cases(xml):
    """Each test case's result, or None for a pass, by name."""
    parsed = [case for suite in JUnitXml.fromstring(xml.encode()) for case in suite]
    assert len({(case.classname, case.name) for case in parsed}) == len(parsed)
    return {case.name: next(iter(case.result), None) for case in parsed}


def kinds(xml):
    return {
        name: "pass" if result is None else type(result).__name__.lower()
        for name, result in cases(xml).items()
    }


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(part if isinstance(part, str) else part.text for part in self.children)

    @property
    def words(self):
        return " ".join(self.text.split())

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def all(self, selector):
        """By `tag`, `.class` or `tag.class.class`."""
        tag, *classes = selector.split(".")
        return [
            element
            for element in self.walk()
            if tag in ("", element.tag)
            and {*classes} <= {*element.attributes.get("class", "").split()}
        ]


class _Tree(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, dict(attributes)))
        if tag not in ("meta", "link", "input"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, text):
        self.open[-1].children.append(text)


def tree(page):
    parser = _Tree()
    parser.feed(page.encode().decode())
    [root] = parser.open
    return root


def on_github(text):
    """As GitHub's own parser reads it, with raw HTML let through and no tag filtered out."""
    extensions = ["table", "autolink", "strikethrough", "tasklist"]
    options = Options.CMARK_OPT_UNSAFE
    return tree(cmarkgfm.markdown_to_html_with_extensions(text, options, extensions))


def rows(element):
    return [[c.words for c in row.children if not isinstance(c, str)] for row in element.all("tr")]
