import pytest
from junitparser import JUnitXml

from stepstorm.api.reports import lines_of

from .kit import ERROR, KNOWN, STALE, baseline, cases, junit, kinds, plain, report


def test_a_failure_holds_the_command_lines_text_for_each_finding_of_its_clause():
    findings = (plain("a/new"), plain("a/newer"))
    failure = cases(junit([report({"a": "fail"}, findings=findings)]))["a"]
    printed = "\n".join(line.plain for line in lines_of(report({"a": "fail"}, findings=findings)))
    assert printed.startswith(f"{failure.text}\n\nsuite ")
    assert failure.text.count("stepstorm replay 'found it.json'") == 2
    assert failure.message.startswith("a/new: expected one; observed two | a/newer")


@pytest.mark.parametrize("command", ["run", "reducers", "lint", "chaos"])
def test_each_commands_failure_is_its_finding_and_no_more(command, real):
    found = real[command]
    [failure] = [
        result for result in _results(junit([found])) if type(result).__name__ == "Failure"
    ]
    printed = [line.plain.rstrip().replace("\uffff", r"\uffff") for line in lines_of(found, 100)]
    text = failure.text.split("\n")
    start = printed.index(text[0])
    assert text[0].startswith("FAIL ")
    assert len(text) > 2
    assert printed[start : start + len(text) + 1] == [*text, ""]
    assert printed[-1] not in text


def _results(xml):
    return [r for suite in JUnitXml.fromstring(xml.encode()) for case in suite for r in case.result]


def test_the_counts_are_those_that_a_parser_finds(real):
    verdicts = {"a": "fail", "b": "fail", "c": "pass", "d": "differs", "e": "unsupported"}
    gate = baseline(known=(KNOWN,), stale=(STALE,))
    busy = report(verdicts, findings=(plain(),), errors=(ERROR,), baseline=gate)
    parsed = JUnitXml.fromstring(junit([busy, busy, *real.values()]).encode())

    def counts():
        suites = [(s.tests, s.failures, s.errors, s.skipped) for s in parsed]
        return (parsed.tests, parsed.failures, parsed.errors), suites

    stated = counts()
    parsed.update_statistics()
    assert stated == counts()
    assert stated[1][0] == (7, 2, 1, 2)
    names = [(case.classname, case.name) for suite in parsed for case in suite]
    assert len(set(names)) == len(names)


def test_a_known_finding_is_skipped_with_its_reason_even_beside_a_new_one():
    gate = baseline(known=(KNOWN,))
    assert KNOWN.reason in cases(junit([report({"b": "fail"}, baseline=gate)]))["b"].message
    xml = junit([report({"b": "fail"}, findings=(plain("b/new"),), baseline=gate)])
    assert kinds(xml) == {"b": "failure", KNOWN.id: "skipped"}
    assert KNOWN.reason in cases(xml)[KNOWN.id].message


def test_each_reducer_has_a_case_for_each_law(real):
    [suite] = JUnitXml.fromstring(junit([real["reducers"]]).encode())
    by_name = {(case.classname.rpartition(".")[2], case.name): case for case in suite}
    assert len(by_name) == 12
    assert by_name["grow", "no-mutation"].is_failure
    assert by_name["grow", "idempotent"].is_passed, "broken, but only advice"
    assert by_name["unhinted", "deterministic"].is_skipped


def test_a_finding_of_a_check_that_is_not_listed_still_fails(real):
    endless = (
        real["reducers"]
        .findings[0]
        .model_copy(update={"id": "terminates/grow", "check": "terminates"})
    )
    xml = junit([real["reducers"].model_copy(update={"findings": (endless,)})])
    assert kinds(xml)["terminates/grow"] == "failure"


def test_names_outlast_an_upgrade():
    def classnames(*engines):
        parsed = JUnitXml.fromstring(junit([report(engine=e) for e in engines]).encode())
        return [case.classname for suite in parsed for case in suite]

    assert classnames("toy 1") == classnames("toy 2") == ["toy.s"]
    assert classnames("toy 1", "toy 2") == ["toy 1.s", "toy 2.s"]
