"""One telling fault for each bug. `make chaos-corpus` sweeps every application in full."""

from functools import partial

import pytest
from chaos_corpus import CORPUS, DOUBTED, main
from chaos_translation import differences_in_translation

from stepstorm.chaos import BadSpec

BY_NAME = {app.graph: app for app in CORPUS}
# A sample that takes each branch that no other test takes. The rest is a campaign.
QUICK = {
    *("agents.support", "batches.discounting", "batches.locking", "batches.paging"),
    *("batches.totalling", "mistakes.effect_on_retry", "mistakes.model_mutation_on_retry"),
    *("mistakes.mutating_reducer", "mistakes.mutation_on_retry", "parallel.nested"),
    *("payments.signup", "services.importing", "tangles.appended_twice"),
    *("workflows.on_reference", "workflows.routed_write"),
}
long = partial(pytest.param, marks=pytest.mark.long)
campaign = partial(pytest.param, marks=pytest.mark.campaign)
BUGS = [
    (app.graph, variant) if app.graph in QUICK else campaign(app.graph, variant)
    for app in CORPUS
    for variant in app.bugs
]


@pytest.fixture
def chaos_on(service, monkeypatch):
    def start(name, variant="fixed", **settings):
        monkeypatch.setenv("APP_VARIANT", variant)
        return BY_NAME[name].chaos(service, **settings)

    return start


@pytest.mark.parametrize(("name", "variant"), BUGS)
def test_a_bug_is_found_and_its_fix_is_not(chaos_on, name, variant):
    check, fault = BY_NAME[name].bugs[variant]
    buggy = chaos_on(name, variant)
    [finding] = buggy.run(fault).findings
    assert finding.check == check
    assert f"apps/{name.split('.')[0]}.py:" in finding.place
    fixed = chaos_on(name)
    try:
        trial = fixed.run(fault)
    except BadSpec:  # The fix has moved the request.
        trial = fixed.run(next(p for p in fixed.points() if p.id.endswith(":lost")))
    assert trial.outcome not in ("finding", "not-fired")
    assert [differences_in_translation(it._session) for it in (buggy, fixed)] == [{}, {}]


@pytest.mark.parametrize(("name", "variant"), [(a.graph, v) for a in CORPUS for v in a.doubtful])
def test_a_bug_that_only_its_words_show_gets_advice(chaos_on, name, variant):
    chaos = chaos_on(name, variant)
    trial = chaos.run(BY_NAME[name].doubtful[variant])
    assert (DOUBTED in [advice.check for advice in trial.advice], trial.findings) == (True, ())
    assert differences_in_translation(chaos._session) == {}


@pytest.mark.parametrize(
    ("name", "fault", "outcome"),
    [
        long("mistakes.effect_on_retry", "pay#2:end:crash-slow-store", "recovered"),
        ("sound.noisy", "charge:POST /charges#1:crash", "recovered"),
        long("sound.degrading", "price:GET /prices/mug#1:503", "compensated"),
        long("sound.degrading", "thank:POST /emails#1:reset", "compensated"),
        ("sound.logging_in", "save:PATCH /orders/*#1:lost", "recovered"),
        ("sound.equal_lines", "reserve:POST /reservations#2:crash", "recovered"),
        long("sound.reminding", "remind:POST /emails#2:lost", "recovered"),
        long("sound.threaded", "save:slow", "failed-loudly"),
        ("sound.one_long_call", "fetch:GET /prices/mug#1:hang", "recovered"),
        long("sound.reviewing", "review#4:start:crash", "recovered"),
        ("sound.outbox", "send:POST /emails#2:503", "compensated"),
        long("sound.flagging", "notify:POST /emails#1:401", "compensated"),
        long("sound.watching", "wait:GET /jobs/*#2:crash", "recovered"),
        ("tangles.capturing", "capture:POST /intents/*/capture#2:lost", "recovered"),
        long(
            "services.dead_letters",
            "deliver:POST /emails#1:lost + deliver:POST /queue#1:reset",
            "compensated",
        ),
        long("services.summarising", "send:POST /emails#1:reset", "compensated"),
        ("sound.rebinding", "work#1:end:error", "recovered"),
        ("workflows.cached", "wait:GET /jobs/*#1:503-always", "failed-loudly"),
        long("workflows.uploading", "files#1:start:drain", "recovered"),
        ("workflows.cleaning_up", "hold:POST /holds#1:503-always", "failed-loudly"),
    ],
)
def test_what_only_looks_wrong_is_no_finding(chaos_on, name, fault, outcome):
    chaos = chaos_on(name)
    trial = chaos.run(fault)
    assert (trial.outcome, trial.findings) == (outcome, ())
    assert differences_in_translation(chaos._session) == {}


@pytest.mark.parametrize(
    ("name", "variant", "fault", "advice"),
    [
        ("payments.keys", "fixed", "charge:POST /charges#1:401-always", "permanent-error-retried"),
        ("batches.polling", "fixed", "wait:GET /jobs/*#1:reset", "transient-error-not-retried"),
        (
            "payments.careless_handler",
            "fixed",
            "charge:POST /charges#1:lost-always",
            "effect-left-behind",
        ),
        ("sound.engine_keys", "fixed", "charge#1:end:crash-slow-store", "needs-sync-durability"),
        ("workflows.cleaning_up", "fixed", "hold:POST /holds#1:503-always", "cannot-resume"),
        (
            "workflows.model_written",
            "fixed",
            "announce:POST /v1/chat/completions#1:503-always",
            "retries-multiply",
        ),
    ],
)
def test_advice_fails_nothing(chaos_on, name, variant, fault, advice):
    trial = chaos_on(name, variant).run(fault)
    assert advice in [remark.check for remark in trial.advice]
    assert trial.findings == ()


@pytest.mark.slow
def test_one_fault_can_be_followed_to_the_path_that_it_reveals(chaos_on):
    root = "ship:POST /shipments#1:503-always"
    [finding] = chaos_on("payments.saga", "buggy").sweep([root], follow=True).findings
    assert finding.trials[0] == f"{root} + refund:POST /refunds#1:lost"


@pytest.mark.long
def test_a_sweep_faults_the_path_that_a_fault_reveals(chaos_on):
    report = chaos_on("payments.saga", "buggy").sweep()
    [finding] = report.findings
    assert (finding.node, report.exit_code, report.unreached) == ("refund", 1, ())
    assert len(finding.trials) > 1
    assert all(" + " in trial for trial in finding.trials)
    outcomes = {trial.outcome for trial in report.trials}
    assert outcomes == {"recovered", "compensated", "failed-loudly", "finding"}


@pytest.mark.long
def test_the_effects_that_it_infers_are_those_that_the_service_committed(chaos_on, service):
    chaos = chaos_on("batches.mailing", "buggy")
    counts = set()
    for point in chaos.points()[1:]:
        if "#2" in point.id and "store" not in point.id:
            effects = chaos.run(point).effects
            assert [e.body for e in effects] == [entry["body"] for entry in service.ledger]
            counts.add(len(effects))
    assert len(counts) > 2


def test_sync_durability_saves_a_key_that_was_made_up(chaos_on):
    chaos = chaos_on("payments.minted_key", "buggy", durability="sync")
    assert chaos.run("charge#1:end:crash-slow-store").outcome == "recovered"


@pytest.mark.long
def test_an_answer_to_interrupts_is_guessed_and_named(chaos_on):
    report = chaos_on("payments.approval").sweep(["pay#1:start:crash"])
    assert "POST /payouts" in [endpoint.name for endpoint in report.endpoints]
    assert '"decision": "go"' in report.notes[0]


def test_a_ledger_overrides_what_was_observed(chaos_on, service):
    chaos = chaos_on("payments.keys", "attempt", ledger=f"{service.url}/_ledger")
    [finding] = chaos.run("charge:POST /charges#1:lost").findings
    assert finding.id == "duplicate-effect/ledger"


def test_a_request_can_be_declared_a_read(chaos_on):
    chaos = chaos_on("payments.keys", "attempt", reads="POST /charges")
    assert chaos.run("charge:POST /charges#1:lost").effects == ()


@pytest.mark.parametrize("words", [["no.such"], ["payments.gate", "no.such"]])
def test_a_filter_that_matches_no_application_is_no_pass(words, capsys):
    assert main(words) == 2
    assert "'no.such'" in capsys.readouterr().err
