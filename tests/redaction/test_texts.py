"""What counts as a secret, and what is left of a text without it."""

import base64
import html
import json
import time
from collections import namedtuple
from types import SimpleNamespace
from urllib.parse import quote, quote_plus

import pytest
from pydantic import SecretStr

from stepstorm.harness.redaction import Secrets

S = "zq7Lm4Xw9Rt2"
LONG = "Zq7Lm4Xw9Rt2Vb8Nc3Hd6Jf1Kg5Ps0Ya"

LEAKING_TEXTS = [
    f"could not connect to postgresql+psycopg://app:{S}@db.internal:5432/shop",
    f"Error 111 connecting to redis://:{S}@cache:6379/0",
    f"mongodb+srv://ann:p@{S}@cluster0.example.test/db?retryWrites=true",
    f"amqp://guest:{S}%2F@broker//",
    f"postgres://app:ab/{S}@db/shop",
    f"jdbc:mysql://db/shop?user=app&password={S}",
    f"connection to host=db port=5432 user=app password={S} failed",
    f"Server=db;Database=shop;Uid=sa;Pwd={S};",
    f"DefaultEndpointsProtocol=https;AccountName=a;AccountKey={LONG}==;EndpointSuffix=x",
    f"Endpoint=sb://a.example.test/;SharedAccessKeyName=root;SharedAccessKey={LONG}=",
    f"https://{LONG}@o1.ingest.example.test/42",
    f"403 for url 'https://b.example.test/k?X-Amz-Signature={LONG}&X-Amz-Expires=60'",
    f"GET /data/2.5/weather?q=Oslo&appid={LONG}",
    f"https://app.example.test/cb#access_token={S}&token_type=bearer",
    f"redirect=https%3A%2F%2Fa.example.test%2Fcb%3Ftoken%3D{S}",
    f"Illegal header value b'Bearer {S}\\n'",
    f"headers: [(b'x-api-key', b'{S}'), (b'accept', b'*/*')]",
    f"Authorization: Token {S}",
    f"Cookie: theme=dark; sessionid={S}",
    f"Incorrect API key provided: {S}. You can find your key in the dashboard.",
    f"the token {S} has expired",
    f"Context(api_key='{S}', region='eu')",
    f"{{'smtp': {{'user': 'ann', 'pass': '{S}'}}}}",
    f'400: {{"error": "bad", "echo": "{{\\"client_secret\\": \\"{S}\\"}}"}}',
    f"<Login><User>ann</User><Password>{S}</Password></Login>",
    f'<wsse:Password Type="PasswordText">{S}</wsse:Password>',
    f'Content-Disposition: form-data; name="api_key"\r\n\r\n{S}\r\n--b--',
    f'mutation {{ login(user: "ann", password: "{S}") {{ ok }} }}',
    f"Command '['deploy', '--token', '{S}']' returned non-zero exit status 1.",
    f"cmd:node adapter.js --api-key {S} --verbose",
    f"cmd:env DB_PASSWORD={S} python adapter.py",
    f"curl -s -u ann:{S} https://a.example.test",
    f"mysqldump -uroot -p{S} shop",
    f"ALTER ROLE app WITH PASSWORD '{S}'",
    f"CREATE USER app IDENTIFIED BY '{S}'",
    f"INSERT INTO users (name, password) VALUES ('ann', '{S}')",
    f'API_KEY: Final[str] = "{S}"',
    f'key = os.environ.get("STRIPE_SECRET", "{S}")',
    f'headers["Authorization"] = "Bearer {S}"',
    f'if update["password"] == "{S}":',
    f'client = httpx.Client(auth=("ann", "{S}"))',
    f'conn = SecretStr("{S}")',
    f"database:\n  password: {S}\n  port: 5432",
    f"note: sk-proj-{LONG}",
    f"ghp_{LONG}abcd",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NSJ9.{LONG}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{LONG}\n-----END RSA PRIVATE KEY-----",
    f"https://api.telegram.org/bot123456789:AA{LONG}/sendMessage",
    f"https://hooks.slack.com/services/T0000000/B0000000/{LONG}",
]
LEAKING_VALUES = [
    {"user": {"profile": [{"dbPassword": S}]}},
    {"auth": {"value": S}},
    {"auth": ["ann", S]},
    {"secrets": {"billing": S}},
    {"stripe_key": S},
    {"OPENAI_API_KEY_2": S},
    {"headers": [{"name": "X-Auth-Token", "value": S}]},
    {"headers": [["Authorization", S]]},
    {"payload": json.dumps({"inner": json.dumps({"refresh_token": S})})},
    {"body": f"grant_type=password&username=ann&password={S}"},
    {"tokens": {"github": S}},
    {"sessionKey": S},
    {"dsn": f"mysql://root:{S}@db/shop"},
    {"argv": ["psql", "--password", S]},
    {"argv": ["redis-cli", "-a", S, "ping"]},
    {"sql": "INSERT INTO users (name, api_key) VALUES (?, ?)", "parameters": ["ann", S]},
    {"sql": "UPDATE users SET password = $2 WHERE id = $1", "parameters": [[7, S]]},
    {"sql": "INSERT INTO users (name, password) VALUES (:a, :b)", "values": {"a": "ann", "b": S}},
    {"messages": [{"role": "user", "content": f"my password is {S}, please log in"}]},
    {f"sk_live_{LONG}": "the main account"},
    {"passphrase": f"two {S} words"},
]
INNOCENT_TEXTS = [
    "refresh_token:POST /oauth/token#1:lost + auth#1:start:drain",
    "duplicate-effect/auth:POST /v1/tokens",
    "stepstorm chaos auth.py:graph",
    "secrets/token.py:25",
    "This model's maximum context length is 8192 tokens, and max_tokens=100000000 is too many",
    "password: Field required [type=missing]",
    "If it is a test service, pass --allow-host or pass 127.0.0.1:8000 to the token AuthHandler",
    "KeyError: 'api_key'",
    "Missing bearer authentication in header",
    "Basic authentication is not supported",
    "token = left.get('token') or right['token']",
    "return call(password=password, token=self.token)",
    'if key in ("password", "token", "secret"):',
    'headers = {"Authorization": f"Bearer {token}"}',
    "At key 'token': Can receive only one value per step.",
    "/orders?page_token=CiAKGjBpNDd2Nmp2&sort_key=created_at&country_code=US",
    "ssh://git@example.test/shop.git",
    "task-0123456789abcdef0123456789 and risk-assessment-for-the-year-2026",
    "Unexpected token '<' in JSON at position 0",
    "UPDATE users SET password = ? WHERE id = ?",
    "the token endpoint /oauth2/token answered 503",
]
INNOCENT_VALUES = [
    {"max_tokens": 1000, "usage": {"prompt_tokens": 123456, "total_tokens": 1234567}},
    {"order_id": "ord_0123456789abcdefghijKLM", "session_id": "3f2a9c1e-77aa"},
    {"idempotency_key": "charge-o-1-9f8e7d", "ClientToken": "a1b2c3d4e5f6"},
    {"key": "invoices/2026/0001.pdf", "cache_key": "user:42:profile"},
    {"author": "Ann Lee-42", "authors": ["Bo2345678"], "passenger": "Ann42Lee", "bypass": "x1"},
    {"token_type": "Bearer", "token_url": "https://a.example.test/token", "token_count": 12345},
    {"authorization": {"amount": 50000, "currency": "usd", "status": "approved"}},
    {"password_required": True, "secret_name": "prod/db-2", "password": None},
    {"tokens": ["Hello", "wonderful", "world"], "keywords": ["a1b2c3d4e5"]},
    {"code": "SUMMER2026", "zip_code": "10115", "pin": True},
]


@pytest.mark.parametrize("value", [*LEAKING_TEXTS, *LEAKING_VALUES], ids=lambda value: "")
def test_a_secret_is_known_by_its_surroundings(value):
    shown = json.dumps(Secrets().data(value))
    assert "***" in shown
    assert S.lower() not in shown.lower()


@pytest.mark.parametrize("value", [*INNOCENT_TEXTS, *INNOCENT_VALUES], ids=lambda value: "")
def test_what_only_resembles_a_secret_stays(value):
    assert Secrets().data(value) == value


AWKWARD = "p@ss w/rd+\"9'é&<x>"
FORMS = [
    quote(AWKWARD),
    quote_plus(AWKWARD),
    json.dumps(AWKWARD)[1:-1],
    repr(json.dumps(AWKWARD))[2:-2],
    repr(AWKWARD)[1:-1],
    repr(AWKWARD.encode())[2:-1],
    html.escape(AWKWARD),
    AWKWARD.encode().hex(),
    base64.b64encode(AWKWARD.encode()).decode(),
]


def knowing(*values):
    secrets = Secrets()
    secrets.learn({"passwords": values})
    return secrets


@pytest.mark.parametrize("form", FORMS)
def test_a_known_secret_is_hidden_in_each_encoding(form):
    assert knowing(AWKWARD).text(f"got {form} back") == "got *** back"


@pytest.mark.parametrize("before", ["", "a", "ab", "abc"])
def test_a_secret_within_base64_is_hidden_at_each_offset(before):
    encoded = base64.b64encode(f"{before}{LONG}!".encode()).decode()
    assert len(knowing(LONG).text(encoded)) <= 12


def test_the_ends_that_a_library_left_of_a_secret_are_hidden():
    text = f"input_value='{LONG[:12]}...{LONG[-9:]}', wait... for it"
    assert knowing(LONG).text(text) == "input_value='***...***', wait... for it"


def test_secrets_that_overlap_leave_nothing():
    assert knowing("abc123def456", "def456ghi789").text("<abc123def456ghi789>") == "<***>"


def test_a_weak_password_is_hidden_only_in_data_and_where_it_stands_alone():
    secrets = knowing("effect", "1234", "test", "a")
    assert secrets.text("it took effect 1234 times") == "it took effect 1234 times"
    shown = secrets.data({"said": "effect", "order": "o-1234", "note": "a test, effective"})
    assert shown == {"said": "***", "order": "o-1234", "note": "a test, effective"}
    secrets.add_public(["effect"])
    assert secrets.data("node effect failed") == "node effect failed"


def test_a_doubtful_key_stays_once_it_turns_out_to_be_an_idempotency_key():
    secrets, state = Secrets(), {"charge_key": "charge-o-1-9f8e"}
    assert secrets.data(state) == {"charge_key": "***"}
    secrets.learn_headers({"idempotency-key": "charge-o-1-9f8e"})
    assert secrets.data(state) == state


def test_headers_give_away_logins_and_cookies_but_not_their_attributes():
    secrets, login = Secrets(), base64.b64encode(f"ann:{S}".encode()).decode()
    cookie = f"sid={LONG}; Domain=shop1.example.test"
    secrets.learn_headers({"authorization": f"Basic {login}", "set-cookie": cookie})
    assert secrets.text(f"ann {S} {LONG} shop1.example.test") == "ann *** *** shop1.example.test"


def test_objects_are_read_without_running_their_code():
    class Lazy:
        __slots__ = ("api_key", "unset")

        def __getattr__(self, name):
            pytest.fail(f"{name} was read")

    lazy, secrets = Lazy(), Secrets()
    lazy.api_key = S
    login = namedtuple("Login", "user password")("ann", b"in-a-tuple-77")
    loop = [lazy, login, SimpleNamespace(conn=SecretStr(LONG))]
    loop.append(loop)
    secrets.learn(loop)
    assert secrets.text(f"{S} {LONG} in-a-tuple-77") == "*** *** ***"


def test_a_value_nested_too_deeply_to_read_is_hidden():
    value = {"password": S}
    for _ in range(900):
        value = [value]
    assert S not in str(Secrets().data(value))


def test_the_environment_is_read_again_when_it_changes(monkeypatch, tmp_path):
    secrets = Secrets()
    assert secrets.text(S) == S
    monkeypatch.setenv("SHOP_URL", f"postgres://app:{S}@db/shop")
    monkeypatch.setenv("SHOP_CREDENTIALS", str(tmp_path))
    assert secrets.text(f"{S} {tmp_path}") == f"*** {tmp_path}"


HOSTILE = [
    "a",
    "a_key=",
    "token='",
    "token ",
    "?key=",
    "://a:",
    "eyJ-",
    "... ",
    "\\",
    "curl ",
    "into a (",
]


@pytest.mark.parametrize("unit", HOSTILE)
def test_time_grows_as_the_text_does(unit):
    def seconds(size):
        secrets, text = knowing(LONG), unit * (size // len(unit))
        began = time.process_time()
        secrets.data(text)
        return time.process_time() - began

    # Sixteen times the text would take 256 times as long if the search were quadratic.
    assert seconds(48_000) < 80 * max(seconds(3_000), 0.001)
