"""JUnit XML: a suite for each report, and a case for each of its bugs and checks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ..model.baseline import Known
from .blocks import FindingText
from .bugs import BugText, reason_for
from .outline import Check, Mark, Outline
from .terminal import printed, printed_bug, printed_closing, printed_findings
from .words import joined, visible

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error"}


def junit(outlines: Sequence[Outline], path: Path) -> str:
    """It has a failure or an error exactly when a report's exit code is not 0."""
    root = Element("testsuites", name="stepstorm")
    root.extend([_suite(outline) for outline in outlines])
    _count(root, _COUNTED)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _count(parent: Element, tags: dict[str, str]) -> None:
    for name, tag in tags.items():
        parent.set(name, str(len(parent.findall(f".//{tag}"))))


def _suite(outline: Outline) -> Element:
    suite, report = Element("testsuite", name=visible(outline.name)), outline.report
    properties = SubElement(suite, "properties")
    for name, value in {
        "command": report.command,
        "target": report.target.name,
        "version": report.target.version,
        "seed": report.seed,
        "scenarios": report.scenarios,
    }.items():
        SubElement(properties, "property", name=name, value=visible(str(value)))
    suite.extend(list(_cases(outline)))
    closing = printed_closing(outline)
    if outline.tone == "broken" or (outline.tone == "bad" and not suite.findall(".//failure")):
        result = "error" if outline.tone == "broken" else "failure"
        suite.append(_case("harness", "verdict", result, outline.headline, closing))
    for case in suite.iter("testcase"):
        case.set("classname", visible(f"{outline.name}.{case.get('classname')}"))
    said = (*(printed("ADVICE", item) for item in outline.advice), closing)
    SubElement(suite, "system-out").text = "\n\n".join(said)
    _count(suite, _COUNTED | {"skipped": "skipped"})
    suite.set("time", "0")  # Some servers insist on a time, and a report holds none for a check.
    return suite


def _case(group: str, name: str, result: str = "", message: str = "", text: str = "") -> Element:
    case = Element("testcase", classname=group, name=visible(name), time="0")
    if result:
        # Some servers show only the message, and others only the body.
        SubElement(case, result, message=visible(message)).text = text or visible(message)
    elif text:
        SubElement(case, "system-out").text = text
    return case


def _cases(outline: Outline) -> Iterator[Element]:
    news = {it.check for it in outline.loose} if outline.catalogued else set()
    yield from (_checked(outline, check) for check in outline.finest if check.id in news)
    yield from _bugs(outline)
    yield from (_checked(outline, check) for check in outline.finest if check.id not in news)
    # What no case tells of gets its own, such as a known finding whose clause fails anew.
    told = {item.id for check in outline.finest for item in check.findings or check.known}
    for finding in (it for it in outline.findings if it.id not in told):
        yield _failure(outline, outline.command, finding.id, (finding,))
    told.update(name for bug in outline.baseline.bugs for name in bug.findings)
    for known in (it for it in outline.baseline.known if it.id not in told):
        yield _known("baseline", known.id, (known,))
    for stale in outline.baseline.stale:
        yield _case("baseline", stale.id, "failure", f"stale: {outline.stale_words(stale.id)}")
    for name in outline.baseline.unchecked:
        yield _case("baseline", name, "skipped", "This run could neither confirm nor refute it.")
    for error in outline.errors:
        result = "skipped" if outline.tone == "good" else "error"
        yield _case("harness", error.id, result, error.summary, printed("HARNESS ERROR", error))


def _bugs(outline: Outline) -> Iterator[Element]:
    for text in (*outline.failing, *outline.possible):
        result, bug = "failure" if text.findings else "skipped", text.bug
        yield _case("bugs", bug.id, result, f"{bug.harm}: {bug.title}", printed_bug(outline, text))
    failing = {text.bug.id for text in outline.failing}
    for bug in (it for it in outline.baseline.bugs if it.id not in failing):
        said = (f"known bug, {bug.harm}: {bug.title}", reason_for(bug, outline.baseline))
        text = BugText(bug)
        yield _case("bugs", bug.id, "skipped", joined(said, " | "), printed_bug(outline, text))


def _checked(outline: Outline, check: Check) -> Element:
    if check.findings:
        return _failure(outline, check.suite, check.id, check.findings)
    if check.known:
        return _known(check.suite, check.id, check.known)
    if check.mark is Mark.PASS:
        return _case(check.suite, check.id)
    remark = f"{check.mark.word}: {check.note or check.mark.meaning}"
    if outline.tone != "broken" and check.mark in (Mark.DIFFERS, Mark.ADVICE):
        return _case(check.suite, check.id, text=visible(remark))
    return _case(check.suite, check.id, "skipped", remark)


def _failure(outline: Outline, group: str, name: str, findings: Sequence[FindingText]) -> Element:
    message = joined((f"{_named(item)}: {item.summary}" for item in findings), " | ")
    return _case(group, name, "failure", message, printed_findings(outline, findings))


def _named(item: FindingText | Known) -> str:
    return f"{item.id} (bug {item.bug})" if item.bug else item.id


def _known(group: str, name: str, known: Sequence[Known]) -> Element:
    message = joined((f"known finding {_named(item)}: {item.reason}" for item in known), " | ")
    return _case(group, name, "skipped", message)
