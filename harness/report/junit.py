"""JUnit XML: a suite for each report, and a case for each of its checks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ..model.baseline import Known
from . import marks
from .blocks import FindingText
from .outline import Check, Outline
from .terminal import printed, printed_closing
from .words import joined, visible


@dataclass(frozen=True, slots=True)
class _Case:
    group: str
    name: str
    result: Literal["failure", "error", "skipped"] | None
    message: str = ""
    text: str = ""


def junit(outlines: Sequence[Outline]) -> str:
    """It has a failure or an error exactly when a report's exit code is not 0."""
    root = Element("testsuites", name="stepstorm")
    root.extend([_suite(outline) for outline in outlines])
    for count in ("tests", "failures", "errors"):
        root.set(count, str(sum(int(suite.attrib[count]) for suite in root)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _suite(outline: Outline) -> Element:
    cases, report = _cases(outline), outline.report
    results = Counter(case.result for case in cases)
    suite = Element(
        "testsuite",
        name=visible(outline.name),
        tests=str(len(cases)),
        failures=str(results["failure"]),
        errors=str(results["error"]),
        skipped=str(results["skipped"]),
        time="0",  # Some servers insist on a time, and a report holds none for a check.
    )
    properties = SubElement(suite, "properties")
    for name, value in {
        "command": report.command,
        "target": report.target.name,
        "version": report.target.version,
        "seed": report.seed,
        "scenarios": report.scenarios,
    }.items():
        SubElement(properties, "property", name=name, value=visible(str(value)))
    suite.extend([_element(outline, case) for case in cases])
    said = (*(printed("ADVICE", item) for item in outline.advice), printed_closing(outline))
    SubElement(suite, "system-out").text = "\n\n".join(said)
    return suite


def _element(outline: Outline, case: _Case) -> Element:
    classname = visible(f"{outline.name}.{case.group}")
    element = Element("testcase", classname=classname, name=visible(case.name), time="0")
    if case.result:
        # Some servers show only the message, and others only the body.
        message = visible(case.message)
        SubElement(element, case.result, message=message).text = case.text or message
    elif case.text:
        SubElement(element, "system-out").text = case.text
    return element


def _cases(outline: Outline) -> list[_Case]:
    cases = [*_check_cases(outline), *_baseline_cases(outline)]
    for error in outline.errors:
        result: Literal["error", "skipped"] = "skipped" if outline.tone == "good" else "error"
        cases.append(
            _Case("harness", error.id, result, error.summary, printed("HARNESS ERROR", error))
        )
    if outline.tone == "broken":
        cases.append(
            _Case("harness", "verdict", "error", outline.headline, printed_closing(outline))
        )
    elif outline.tone == "bad" and not any(case.result == "failure" for case in cases):
        cases.append(
            _Case("harness", "verdict", "failure", outline.headline, printed_closing(outline))
        )
    return cases


def _check_cases(outline: Outline) -> Iterator[_Case]:
    checks = outline.finest
    for check in checks:
        yield _case(check, has_verdict=outline.tone != "broken")
    # What no case tells of gets its own, such as a known finding whose clause fails anew.
    told = {item.id for check in checks for item in check.findings or check.known}
    for finding in outline.findings:
        if finding.id not in told:
            yield _failure(outline.command, finding.id, (finding,))
    for known in outline.baseline.known:
        if known.id not in told:
            yield _known("baseline", known.id, (known,))


def _case(check: Check, has_verdict: bool) -> _Case:
    if check.findings:
        return _failure(check.suite, check.id, check.findings)
    if check.known:
        return _known(check.suite, check.id, check.known)
    if check.mark is marks.PASS:
        return _Case(check.suite, check.id, None)
    remark = f"{check.mark.word}: {check.note or check.mark.meaning}"
    if has_verdict and check.mark in (marks.DIFFERS, marks.ADVICE):
        return _Case(check.suite, check.id, None, text=visible(remark))
    return _Case(check.suite, check.id, "skipped", remark)


def _failure(group: str, name: str, findings: Sequence[FindingText]) -> _Case:
    message = joined((f"{item.id}: {item.summary}" for item in findings), " | ")
    return _Case(
        group, name, "failure", message, "\n\n".join(printed("FAIL", item) for item in findings)
    )


def _known(group: str, name: str, known: Sequence[Known]) -> _Case:
    message = joined((f"known finding {item.id}: {item.reason}" for item in known), " | ")
    return _Case(group, name, "skipped", message)


def _baseline_cases(outline: Outline) -> Iterator[_Case]:
    for stale in outline.baseline.stale:
        yield _Case("baseline", stale.id, "failure", f"stale: {outline.stale_words(stale.id)}")
    for name in outline.baseline.unchecked:
        yield _Case("baseline", name, "skipped", "This run could neither confirm nor refute it.")
