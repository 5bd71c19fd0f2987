"""No secret reaches what a command prints or saves, and its findings can still be replayed."""

import json
import shlex
import shutil
import subprocess
import sys
import textwrap
import traceback
from pathlib import Path

import pytest
from pydantic import SecretStr

import stepstorm
from stepstorm.chaos import BadSpec, Chaos
from stepstorm.harness.redaction import RedactedStream
from stepstorm.harness.reducers.inputs.code_facts import facts_of

SAMPLES = Path(__file__).parents[1] / "samples"
FORMATS = ["--json", "r.json", "--html", "r.html", "--junit", "r.xml", "--markdown", "r.md"]
CRASH = "work#1:end:crash"
APP = """
import os
from typing import TypedDict

import httpx
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import SecretStr

def log_in(request):
    return {"access_token": "issued-" + "XYZZY1", "pad": "x" * 70_000}

STUBS = {"POST /login": log_in, "*": {"id": "ch_1"}}

class State(TypedDict, total=False):
    order: str
    login: dict

def post(body, path="/charges", **options):
    return httpx.post("http://shop.test" + path, json=body, **options).json()

def work(state, config, runtime):
    %s

graph = StateGraph(State).add_node(work).add_edge(START, "work").compile()
"""


def write_app(*lines):
    Path("app.py").write_text(APP % "\n    ".join(lines))


def sweep(cli, input, *options):
    given = ["--input", json.dumps(input), "--stubs", "app.py:STUBS", "--fault", CRASH]
    return cli("chaos", "app.py", *given, *options, *FORMATS)


def everything(*outcomes):
    saved = (path for path in Path().rglob("*") if path.suffix in (".json", ".html", ".xml", ".md"))
    return "".join([*(each.out + each.err for each in outcomes), *map(Path.read_text, saved)])


def first_finding():
    return json.loads(Path("r.json").read_text())["findings"][0]


def test_given_secrets_are_hidden_and_can_be_given_again(cli, new_process):
    write_app(
        "assert state['login']['password'].startswith('sword') and state['order'] == 'o-1'",
        "post([state['login']['password'], config['configurable']['db_token'], state['order']])",
        "post({'pad': 'x' * 40, 'y': runtime.context['api_key']})",
        "post(None, data={'pwd': runtime.context['form']}, files={'f': bytes([255])})",
        "post({'z': SecretStr(runtime.context['conn']).get_secret_value()})",
    )
    context = {"api_key": "XYZZY2-in-context", "conn": "XYZZY3-wrapped", "form": "XYZZY3-sent"}
    config = {"configurable": {"db_token": "XYZZY4-in-config"}}
    others = ["--context", json.dumps(context), "--config", json.dumps(config)]
    swept = sweep(cli, {"order": "o-1", "login": {"user": "ann", "password": "swordfish"}}, *others)
    assert swept.code == 1
    assert '["***","***","o-1"]' in swept.out

    new_process()
    file = first_finding()["replay"]
    refused = cli("replay", file, *others)
    assert refused.code == 2
    assert "lacks input.login.password: credentials are never saved" in refused.err
    assert """Add --input '{"login": {"password": "***"}}', with the real value""" in refused.err
    assert cli("replay", file, *others, "--input", '{"login": {"password": "***"}}').code == 2
    replayed = cli("replay", file, *others, "--input", '{"login": {"password": "swordfish"}}')
    assert replayed.code == 1
    assert "XYZZ" not in everything(swept, refused, replayed)
    assert "swordf" not in everything(swept, refused, replayed)


def test_secrets_that_the_application_obtains_are_hidden(cli, monkeypatch):
    monkeypatch.setenv("LATE_TOKEN", "")
    Path(".env").write_text("export PAY_SECRET='XYZZY5-in-a-file' # for tests\n")
    write_app(
        "os.environ['LATE_TOKEN'] = late = 'late-' + 'XYZZY6'",
        "token = post({}, '/login')['access_token']",
        "post([token, late, open('.env').read().split()[1][12:-1]])",
    )
    swept = sweep(cli, {})
    assert '["***","***","***"]' in swept.out
    assert "XYZZ" not in everything(swept)


def test_an_answer_to_an_interrupt_that_asks_for_a_secret_is_one(cli, new_process):
    write_app("post([interrupt('Type the one-time code'), interrupt('Reset the password?')])")
    answers = ["--resume", "771204", "--resume", "sure"]
    fault = ["--fault", "work:POST /charges#1:lost"]
    swept = cli("chaos", "app.py", "--input={}", "--stubs=app.py:STUBS", *answers, *fault, *FORMATS)
    assert '["***","sure"]' in swept.out
    new_process()
    refused = cli("replay", first_finding()["replay"])
    assert "lacks resume[0]" in refused.err
    assert cli("replay", first_finding()["replay"], *answers).code == 1
    assert "771204" not in everything(swept, refused)


def test_a_value_from_the_environment_is_read_from_it_again(cli, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", "XyzzyHookWord")
    write_app("post({}, '/hooks/' + state['order'])")
    fault = ["--fault", "work:POST /hooks/*#1:lost"]
    given = ["--input", '{"order": "XyzzyHookWord"}', "--stubs=app.py:STUBS"]
    swept = cli("chaos", "app.py", *given, *fault, *FORMATS)
    finding = first_finding()
    assert finding["id"].startswith("duplicate-effect/work/POST /hooks/*")
    assert cli("replay", finding["replay"]).code == 1
    assert "Xyzzy" not in everything(swept, cli("chaos", "app.py", *given, "--list"))

    old = {"id": finding["id"].replace("*", "XyzzyHookWord"), "reason": "known"}
    Path("known").write_text(json.dumps({"command": "chaos", "entries": [old]}))
    assert cli("chaos", "app.py", *given, *fault, "--baseline=known").code == 0

    # A file must not choose for itself which variable is sent to a service.
    monkeypatch.setenv("OTHER_SECRET", "XyzzyOtherWord")
    Path("edited.json").write_text(Path(finding["replay"]).read_text().replace("HOOK_", "OTHER_"))
    untrusted = cli("replay", "edited.json")
    assert (untrusted.code, '"environment": ["OTHER_SECRET"]' in untrusted.err) == (2, True)

    monkeypatch.delenv("HOOK_SECRET")
    assert "Set HOOK_SECRET, or add --input" in cli("replay", finding["replay"]).err


def test_a_file_that_the_release_saved_without_a_login_replays_with_it(cli):
    file = shutil.copy(SAMPLES / "chaos-replay-1-without-login.json", "old.json")
    refused = cli("replay", file, "--trust")
    assert (refused.code, "lacks input.hook" in refused.err) == (2, True)
    given = '{"hook": "https://ann:made-up-4471@hooks.test/x"}'
    assert cli("replay", file, "--trust", "--input", given).code == 1


@pytest.mark.parametrize("place", [["input", "absent"], ["graph", 0], []])
def test_a_file_with_a_wrong_place_is_refused(cli, place):
    saved = json.loads((SAMPLES / "chaos-replay-1.json").read_text())
    Path("bad.json").write_text(json.dumps({**saved, "hidden": [{"place": place}]}))
    refused = cli("replay", "bad.json")
    assert (refused.code, "not a valid replay file (hidden" in refused.err) == (2, True)


def test_inline_stubs_and_wrapped_values_are_left_out_of_the_file(cli):
    write_app("post({})")
    stubs = {"*": {"id": "ch_1", "client_secret": "XYZZY7-in-a-stub"}}
    chaos = Chaos("app.py", {"login": {"password": "XYZZY8"}}, stubs=stubs, context=SecretStr("k"))
    trial = chaos.run(CRASH, folder="out")
    assert trial.state == {"login": {"password": "XYZZY8"}}
    refused = cli("replay", trial.findings[0].replay)
    assert "input.login.password, stubs.*.client_secret, context" in refused.err
    assert "XYZZ" not in everything(refused) + repr(trial)


def test_an_exception_is_redacted_by_the_variables_around_it(cli):
    write_app("secret = 'local-' + 'XYZZY9'", "raise OSError(f'no {secret}, no {state}')")
    swept = sweep(cli, {"login": {"password": "marmalade"}})
    assert swept.code == 3
    assert "OSError: no ***, no {'login': {'password': '***'}}" in swept.out
    assert "XYZZ" not in everything(swept)


def test_the_error_of_a_stub_is_redacted():
    def stub(request):
        raise KeyError(request.json())

    write_app("post({'password': 'butternut'})")
    assert (
        "raised KeyError({'password': '***'})" in Chaos("app.py", {}, stubs=stub).sweep().untested
    )


@pytest.mark.parametrize("load", [stepstorm.lint, lambda spec: Chaos(spec, {}).points()])
def test_a_failed_import_shows_no_secret_in_its_traceback(load):
    Path("broken.py").write_text("API_KEY = 'XYZZY' + '10-key'\nraise OSError('no ' + API_KEY)")
    with pytest.raises((stepstorm.UsageError, BadSpec), match=r"OSError: no \*\*\*") as raised:
        load("broken.py")
    assert "XYZZY10" not in "".join(traceback.format_exception(raised.value))


def test_what_an_application_prints_is_redacted_until_the_process_ends(unmeasured_programs):
    source = "import atexit\nTOKEN = 'XYZZY' + '11-key'\nprint('1', TOKEN)\n"
    Path("loud.py").write_text(source + "atexit.register(print, '2', TOKEN)")
    command = [sys.executable, "-m", "stepstorm", "lint", "loud.py"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ended.stderr.splitlines()[0], ended.stdout) == ("1 ***", "2 ***\n")


def test_a_redacted_stream_is_still_a_stream(capsys):
    stream = RedactedStream(sys.stdout)
    stream.writelines(["password=", "XYZZY12\n"])
    stream.flush()
    assert capsys.readouterr().out == "password=***\n"


def test_a_commands_line_and_its_stderr_are_redacted(cli):
    Path("bad.py").write_text("import sys; sys.exit('x' * 190 + ' ' + sys.argv[2] * 3)")
    command = shlex.join([sys.executable, "bad.py", "--token", "XYZZY13-in-argv"])
    failed = cli("run", "--target", f"cmd:{command}")
    assert (failed.code, "x ***" in failed.err) == (3, True)
    mistyped = cli("lint", "app.py", '{"password": "XYZZY14"}')
    assert "XYZ" not in everything(failed, mistyped)


@pytest.mark.slow
def test_a_reducers_secret_is_an_input_only_if_it_opens_a_branch(cli, unmeasured_programs):
    Path("folds.py").write_text(
        textwrap.dedent("""
        API_KEY = "XYZZY" + "15-unused"
        ADMIN_TOKEN = "XYZZY" + "16-tested"
        RESET_TOKEN = "__reset__"

        def stamp(left, right):
            return [*left, *right, API_KEY, RESET_TOKEN]

        def gate(left: dict[str, str], right: str) -> dict[str, str]:
            if right == ADMIN_TOKEN:
                left.update(who=right, api_key="XYZZY17-inline")
            return left
    """)
    )
    checked = cli("reducers", "folds.py:gate", "--seed=1", "--examples=30", *FORMATS)
    assert facts_of(sys.modules["folds"].stamp).texts == ["__reset__"]
    finding = first_finding()
    assert finding["source"]["code"] == 'left.update(who=right, api_key="***")'
    exported = cli("export", finding["replay"])
    assert "XYZZ" not in everything(checked, exported)
    with pytest.raises(AssertionError):
        exec(exported.out, {})


def test_a_statements_parameters_and_a_programs_arguments_are_redacted(cli):
    write_app(
        "import sqlite3, subprocess",
        "db = sqlite3.connect('shop.db', isolation_level=None)",
        "db.execute('CREATE TABLE IF NOT EXISTS users (name, password, api_key)')",
        "insert = 'INSERT INTO users (name, password, api_key) VALUES (?, ?, \\'XYZZY18\\')'",
        "db.execute(insert, ['ann', 'XYZZY19'])",
        "subprocess.run(['true', '--token', 'XYZZY20'], check=True)",
    )
    allowed = ["--allow-write=shop.db", "--allow-program=true", "--write", "RUN true"]
    swept = sweep(cli, {}, *allowed)
    assert '{"1":"ann","2":"***"' in swept.out
    assert '{"1":"--token","2":"***"}' in swept.out
    assert "XYZZ" not in everything(swept, sweep(cli, {}, allowed[0]))
