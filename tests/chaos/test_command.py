import itertools
import json
from pathlib import Path

import httpx
import pytest
from chaos_corpus import APPS
from chaos_graphs import doing, graph_of
from langgraph.graph import END
from langgraph.types import interrupt

from stepstorm.chaos import BadSpec, Chaos, ChaosReport

SAMPLES = Path(__file__).parents[1] / "samples"
CHECKOUT = "stepstorm.fixtures.apps.checkout"
STUBS = ("--stubs", "stepstorm.fixtures.apps.shop:STUBS")
EXAMPLE = (CHECKOUT, "--input", '{"order": "o-1"}', *STUBS)
LOST = "charge:POST /charges#1:lost"


def test_a_finding_replays_until_it_is_fixed(cli):
    outcome = cli("chaos", *EXAMPLE, "--fault", LOST, "--json", "report.json")
    report = json.loads(Path("report.json").read_text())
    [finding] = report["findings"]
    assert (outcome.code, report["format"], report["command"]) == (1, 1, "chaos")
    assert finding["id"] == "duplicate-effect/charge/POST /charges"
    assert f"stepstorm replay {finding['replay']}" in outcome.out
    assert cli("replay", finding["replay"]).code == 1
    fixed = cli("replay", finding["replay"], "--target", f"{CHECKOUT}:fixed")
    assert (fixed.code, "does not show any more" in fixed.out) == (0, True)


def test_a_replay_can_follow_a_service_to_another_port(cli, service, monkeypatch):
    monkeypatch.setenv("APP_VARIANT", "attempt")
    saved = json.loads((SAMPLES / "chaos-replay-1.json").read_text())
    saved["settings"] = {"graph": f"{APPS}/payments.py:keys", "input": {}}
    Path("moved.json").write_text(json.dumps(saved))
    reach = ("--allow-host", service.address, "--reset", f"{service.url}/_reset")
    assert cli("replay", "moved.json", "--trust", *reach).code == 1
    assert service.ledger


def test_a_file_from_elsewhere_runs_nothing_unasked(cli, service):
    Path("theirs.py").write_text("open('ran', 'w').close()")
    saved = json.loads((SAMPLES / "chaos-replay-1.json").read_text())
    saved["settings"] |= {"graph": "theirs.py", "reset": f"{service.url}/_reset"}
    Path("theirs.json").write_text(json.dumps(saved))
    outcome = cli("replay", "theirs.json")
    assert (outcome.code, Path("ran").exists(), service.connections) == (2, False, 0)
    assert all(word in outcome.err for word in ("theirs.py", service.url, "--trust"))


def test_the_samples_of_format_1_are_still_read(cli):
    assert cli("replay", SAMPLES / "chaos-replay-1.json", "--trust").code == 1
    report = ChaosReport.model_validate_json((SAMPLES / "chaos-report-1.json").read_bytes())
    assert report.exit_code == 1


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ({"format": 2}, "Upgrade stepstorm"),
        ({"point": 3}, "not a valid replay file (point"),
        ({"settings": {}}, "settings.graph: missing"),
        ({"settings": {"graph": CHECKOUT, "input": {}, "sead": 1}}, "sead"),
    ],
)
def test_a_damaged_replay_file_is_explained(cli, edit, complaint):
    saved = json.loads((SAMPLES / "chaos-replay-1.json").read_text())
    Path("damaged.json").write_text(json.dumps(saved | edit))
    outcome = cli("replay", "damaged.json")
    assert outcome.code == 2
    assert complaint in outcome.err


def test_list_prints_the_ids_that_fault_takes(cli):
    outcome = cli("chaos", *EXAMPLE, "--list")
    assert outcome.code == 0
    assert LOST in [row.split("  ")[0] for row in outcome.out.splitlines()]


@pytest.mark.parametrize(
    ("name", "encoding"), [("in.json", "utf-8-sig"), ("in", "utf-16"), ("in.yaml", "utf-16")]
)
def test_the_input_may_be_a_file_as_editors_save_it(cli, encoding, name):
    Path(name).write_text(
        '{\r\n\t"order": "1", "to": "Zoë"\r\n}\r\n'.expandtabs(2 if "yaml" in name else 0), encoding
    )
    outcome = cli("chaos", CHECKOUT, "--input", f"@{name}", *STUBS, "--fault", LOST)
    assert outcome.code == 1
    [saved] = Path().glob(".stepstorm/findings/*")
    assert json.loads(saved.read_bytes())["settings"]["input"] == {"order": "1", "to": "Zoë"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((), "this folder has no langgraph.json"),
        ((CHECKOUT, "--input", "{'order': 1}"), "double quotes"),
        ((CHECKOUT, "--input", "@none.json"), "cannot read none.json"),
        (("none.py", "--input", "{}"), "there is no file none.py"),
        (("json", "--input", "{}"), "json has no graph"),
        ((f"{CHECKOUT}:URL", "--input", "{}"), "gives a str, not a graph"),
        ((f"{CHECKOUT}:checkout", "--input", "{}"), "needs the argument 'charging'"),
        ((*EXAMPLE, "--fault", "charge:POST /charge#1:lost"), f"Did you mean {LOST!r}"),
        ((*EXAMPLE, "--allow-host", "*"), "Write one HOST:PORT"),
        ((*EXAMPLE, "--reset", "localhost/_reset"), "A URL starts with http://"),
        ((*EXAMPLE, "--resume", '{"approved": True}'), "--resume is not JSON"),
        ((*EXAMPLE, "--durability", "fast"), "'sync', 'async' or 'exit'"),
        ((*EXAMPLE, "--config", "[]"), "config"),
        ((*EXAMPLE, "--read", "POST"), "METHOD /path"),
        ((*EXAMPLE, "--effect", "json:nothing"), "is not a function"),
        ((*EXAMPLE, "--cassette", SAMPLES / "chaos-replay-1.json"), "not a vcrpy cassette"),
        ((CHECKOUT, "--input", "@in.json", "--json", "in.json"), "would overwrite"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(cli, arguments, complaint):
    outcome = cli("chaos", *arguments)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert complaint in outcome.err


def test_a_graph_that_fails_by_itself_cannot_be_tested(cli):
    outcome = cli("chaos", CHECKOUT, "--input", "{}", *STUBS)
    assert outcome.code == 3
    assert "fails with no fault injected in charge" in outcome.out
    assert "KeyError: 'order'" in outcome.out


def test_fault_free_runs_that_take_different_routes_cannot_be_compared():
    turns = itertools.cycle([END, "more"])
    builder = doing(lambda: 1).add_node("more", lambda state: {})
    report = Chaos(builder.add_conditional_edges("work", lambda _: next(turns)), {}).sweep()
    assert report.exit_code == 3
    assert "the node more ran never in one, and once in the other" in report.untested


def test_a_service_that_remembers_asks_for_reset(service):
    register = lambda: httpx.post(f"{service.url}/users", json=[]).raise_for_status().text  # noqa: E731
    assert "--reset" in Chaos(doing(register), {}, allow_hosts=service.address).sweep().untested


def test_a_graph_that_never_stops_interrupting_cannot_be_tested():
    def nag(state):
        while interrupt("Sure?") != "sure":
            pass

    assert "interrupts never end" in Chaos(graph_of(nag), {}, resume="no").sweep().untested


def test_what_was_not_reached_or_not_checked_is_listed():
    builder = doing(lambda: 1).add_node("spare", lambda state: {})
    report = Chaos(builder.add_conditional_edges("work", lambda _: END), {}).sweep(
        ["work#1:end:crash"]
    )
    verdicts = {check.id: check.verdict for check in report.clauses}
    assert (report.exit_code, report.unreached) == (0, ("spare",))
    assert verdicts["duplicate-effect"] == "not-exercised"
    assert verdicts["diverged-after-resume"] == "pass"


def test_a_fault_that_does_not_fire_is_no_pass():
    elsewhere = Chaos(CHECKOUT, {"order": "o-1"}, stubs=STUBS[1]).points()[1]
    chaos = Chaos(doing(lambda: 1), {})
    assert chaos.run(elsewhere).outcome == "not-fired"
    assert "never fired" in chaos.sweep([elsewhere]).untested


def test_an_invariant_is_a_check_like_any_other():
    def runs_once(run):
        assert run.nodes == ("work",), "it ran again"

    chaos = Chaos(doing(lambda: 1), {}, invariants=runs_once)
    assert chaos.run("fault-free").findings == ()
    [finding] = chaos.run("work#1:end:crash").findings
    assert finding.id == "invariant/runs_once"
    assert "it ran again" in finding.summary


def test_one_seed_gives_one_history():
    def history(seed):
        chaos = Chaos(CHECKOUT + ":fixed", {"order": "o-1"}, stubs=STUBS[1], seed=seed)
        return chaos.run("ship:POST /shipments#1:hang").timeline

    assert history(3) == history(3)


def test_an_unknown_setting_is_named():
    with pytest.raises(BadSpec, match="allow_host"):
        Chaos(CHECKOUT, {}, allow_host="localhost")
