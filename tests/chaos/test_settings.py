"""The ways to name a graph, a hook or a recording, and what a wrong one is told."""

import gc
import gzip
import json
from pathlib import Path

import httpx
import pytest
import yaml
from chaos_graphs import doing

from stepstorm.chaos import BadSpec, Chaos, Untestable

GRAPH = """
from chaos_graphs import doing

builder = doing(lambda: {work})
"""
MAILING = """
class Mail:
    @staticmethod
    def send(to):
        return "sent"

Mail.send("at import")
"""


def app(tail="", work="1", head=""):
    Path("app.py").write_text(head + GRAPH.format(work=work) + tail, encoding="utf-8")
    return "app.py"


def test_a_builder_is_run_as_its_module_compiled_it():
    spec = app("graph = builder.compile(interrupt_before=['work'])") + ":builder"
    texts = [event.text for event in Chaos(spec, {}).run("fault-free").timeline]
    assert any("pause" in text for text in texts), texts


def test_a_factory_is_given_the_config():
    spec = app("def make(config, checkpointer): return doing(lambda: config['tags'])") + ":make"
    assert Chaos(spec, {}, config={"tags": ["t"]}).run("fault-free").state == {"result": ["t"]}


def test_one_of_several_graphs_must_be_named():
    with pytest.raises(BadSpec, match="several graphs: one, other"):
        Chaos(app("one, other = doing(int), doing(int)\ndel builder"), {}).points()


def test_a_request_at_import_is_answered_but_never_faulted(service):
    head = f"import httpx\nPRICE = httpx.get('{service.url}/price').json()\n"
    chaos = Chaos(app(work="PRICE", head=head), {}, allow_hosts=service.address)
    assert [point.id for point in chaos.points() if "GET" in point.id] == []


@pytest.mark.parametrize("effect", ["app.py:Mail.send", "app.Mail.send"])
def test_a_method_can_be_an_effect(effect):
    chaos = Chaos(app(work="Mail.send('ann')", head=MAILING), {}, effects=effect)
    [write] = chaos.run("fault-free").effects
    assert (write.endpoint, write.body) == ("CALL Mail.send", {"to": "ann"})
    trial = chaos.run("work:CALL Mail.send#1:error")
    assert (trial.outcome, len(trial.effects)) == ("failed-loudly", 1)


def test_reset_and_ledger_may_be_functions():
    committed = []

    async def reset():
        committed.clear()

    chaos = Chaos(doing(lambda: committed.append("row")), {}, reset=reset, ledger=lambda: committed)
    report = chaos.sweep(["work#1:end:crash"])
    assert [finding.id for finding in report.findings] == ["duplicate-effect/ledger"]
    assert "The ledger decided which effects happened." in report.notes


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"ledger": dict}, "--ledger gave no list"),
        ({"invariants": "json:__name__"}, "is not a function"),
        ({"reset": "http://"}, "bad host or port"),
        ({"effects": "app.py"}, "is not a function"),
        ({"stubs": "json:__name__"}, "--stubs got a str"),
        ({"stubs": {"charges": {}}}, "Write each as 'METHOD /path'"),
        ({"stubs": "broken.yaml"}, r"not plain YAML \(see line 2\)"),
        ({"stubs": "huge.json"}, "over 64 MiB"),
        ({"process": True}, "cannot be given the Python object in 'graph'"),
    ],
)
def test_a_wrong_setting_is_named(settings, complaint):
    Path("broken.yaml").write_text("a: 1\n b: 2")
    with Path("huge.json").open("wb") as huge:
        huge.truncate(2**27)
    with pytest.raises(BadSpec, match=complaint):
        Chaos(doing(int), {}, **settings).points()


def test_a_hook_that_fails_leaves_no_verdict(service):
    assert "ZeroDivisionError" in Chaos(doing(int), {}, reset=lambda: 1 / 0).sweep().untested
    graph = doing(lambda: httpx.get(service.url).text)
    assert "Fix the stub" in Chaos(graph, {}, stubs=lambda _: 1 / 0).sweep().untested


def test_a_reset_url_with_a_login_works_and_the_login_is_not_shown(service):
    url = service.url.replace("//", "//ann:s3cretword@")
    report = Chaos(doing(int), {}, reset=f"{url}/_reset").sweep(["work#1:end:crash"])
    assert (report.exit_code, "s3cretword" in report.model_dump_json()) == (0, False)


def tape(service, **response):
    request = {"method": "get", "uri": f"{service.url}/price", "body": None}
    document = {"interactions": [{"request": request, "response": response}]}
    Path("tape.yaml").write_text(yaml.safe_dump(document))
    return "tape.yaml"


@pytest.mark.parametrize("body", [gzip.compress(b"5"), b"5"], ids=["packed", "unpacked"])
def test_a_cassette_whose_headers_say_gzip(service, body):
    headers = {"Content-Encoding": ["gzip"]}
    cassette = tape(service, status={"code": 200}, headers=headers, body={"string": body})
    graph = doing(lambda: httpx.get(f"{service.url}/price").json())
    assert Chaos(graph, {}, cassette=cassette).run("fault-free").state == {"result": 5}


def test_an_old_cassette_answers_only_what_it_holds(service):
    cassette = tape(service, status_code=200, headers={}, content="5")

    def asking(path):
        return Chaos(doing(lambda: httpx.get(service.url + path).json()), {}, cassette=cassette)

    assert asking("/price").run("fault-free").state == {"result": 5}
    with pytest.raises(Untestable, match="--allow-host"):
        asking("/other").run("fault-free")
    assert service.connections == 0


def test_a_request_through_a_proxy_is_judged_by_its_real_host(service):
    def fetch():
        with httpx.Client(proxy=service.url) as client:
            return client.get(f"https://{service.address}/price").json()

    stubs = {f"GET https://{service.address}/price": "x" * 100_000}
    assert len(Chaos(doing(fetch), {}, stubs=stubs).run("fault-free").state["result"]) == 100_000
    assert service.connections == 0


def test_a_replay_file_keeps_the_answer_that_was_guessed():
    head = "from langgraph.types import interrupt\n" + MAILING
    spec = app(work="[Mail.send('ann'), interrupt('Go on?')]", head=head)
    [finding] = Chaos(spec, {}, effects="app.py:Mail.send").run("fault-free", folder=".").findings
    assert json.loads(Path(finding.replay).read_bytes())["settings"]["resume"]


def test_a_long_loop_is_sampled_and_said_to_be():
    builder = doing(lambda: 1).add_node("count", lambda state: {"token": state["token"] + "x"})
    builder.add_edge("work", "count")
    builder.add_conditional_edges(
        "count", lambda state: "count" if state["token"] < "x" * 8 else []
    )
    report = Chaos(builder, {"token": ""}).sweep(["work#1:end:crash"])
    assert any("Pass --all-points" in note for note in report.notes)


def test_a_reset_url_that_answers_with_an_error_leaves_no_verdict(service):
    report = Chaos(doing(int), {}, reset=f"{service.url}/users").sweep(["work#1:end:crash"])
    assert "Check the URL" in report.untested


def test_a_builder_that_was_compiled_out_of_sight_is_compiled_again():
    spec = app("builder.compile()") + ":builder"
    assert Chaos(spec, {}).run("fault-free").state == {"result": 1}


def test_a_replay_file_names_a_hook_that_can_be_imported():
    spec = app(work="Mail.send('ann')", head=MAILING)
    chaos = Chaos(spec, {}, effects="app.py:Mail.send", reset=gc.isenabled)
    [finding] = chaos.run("work#1:end:crash", folder=".").findings
    assert json.loads(Path(finding.replay).read_bytes())["settings"]["reset"] == "gc:isenabled"
