"""Which lookups of a missing variable get a placeholder."""

import os
import textwrap
from pathlib import Path

import pytest

from stepstorm.harness.usercode.environment import environment
from stepstorm.harness.usercode.placeholders import KEY

_PROVIDERS = ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "AZURE", "AWS", "LANG", "TAVILY", "GROQ")


@pytest.fixture(autouse=True)
def no_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith(_PROVIDERS)]:
        monkeypatch.delenv(name)


def got(source, module="app", folder="."):
    """What the function with this body returns. In site-packages, it is a library's."""
    file = Path(folder, "code.py").absolute()
    file.parent.mkdir(exist_ok=True)
    file.write_text("import os, sys\ndef ask():\n" + textwrap.indent(source, "    "))
    names, given = {"__name__": module}, set()
    exec(compile(file.read_text(), str(file), "exec"), names)
    before = dict(os.environ)
    with environment(given=given):
        value = names["ask"]()
    assert dict(os.environ) == before
    assert type(os.environ).__name__ == "_Environ"
    return value, given


@pytest.mark.parametrize(
    "source",
    [
        'return os.environ["SHOP_KEY"]',
        'return os.getenv("SHOP_KEY")',
        'return os.environ.get("SHOP_KEY", "")',
        'key: str = os.getenv("SHOP_KEY")\nif not key:\n    return "no key"\nreturn key',
        'if os.getenv("SHOP_KEY") is None:\n    raise ValueError\nreturn os.getenv("SHOP_KEY")',
        'if "SHOP_KEY" not in os.environ:\n    sys.exit(1)\nreturn os.environ["SHOP_KEY"]',
        'if key := os.getenv("SHOP_KEY"):\n    return key\nelse:\n    raise ValueError',
        'key = os.getenv("SHOP_KEY")\nassert key\nreturn key',
        'lack = [it for it in ["SHOP_KEY"] if not os.getenv(it)]\nreturn lack or "' + KEY + '"',
        'return os.getenv("OTHER_KEY") or os.getenv("SHOP_KEY")',
        'os.environ["COPY"] = os.getenv("SHOP_KEY")\nreturn os.environ["COPY"]',
    ],
)
def test_code_that_needs_a_key_gets_one(source):
    assert got(source) == (KEY, {"SHOP_KEY"})


@pytest.mark.parametrize(
    "source",
    [
        'if os.getenv("GROQ_API_KEY"):\n    return "groq"',
        'if "GROQ_API_KEY" in os.environ:\n    return "groq"',
        'key = os.getenv("GROQ_API_KEY")\nreturn "groq" if key else None',
        'if os.getenv("GROQ_API_KEY") != None:\n    return "groq"',
        'return bool(os.getenv("GROQ_API_KEY")) or None',
        'return [it for it in ["GROQ_API_KEY"] if os.getenv(it)] or None',
        'return os.getenv("GROQ_API_KEY", "own").strip("own") or None',
        'return os.getenv("LANGFUSE_SECRET_KEY")',
        'return os.getenv("UNLISTED")',
        'return os.environ.pop("SHOP_KEY", None)',
    ],
)
def test_code_that_only_looks_for_one_gets_none(source):
    assert got(source) == (None, set())


def test_a_lookup_that_was_kept_offers_nothing_later():
    get, _ = got("return os.environ.get")
    assert get("SHOP_KEY") is None


def test_a_real_key_decides_the_provider(monkeypatch):
    source = """
if os.getenv("GROQ_API_KEY"):
    return "groq"
elif os.getenv("OPENAI_API_KEY"):
    return "openai"
else:
    raise ValueError"""
    assert got(source) == ("groq", {"GROQ_API_KEY"})
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-one-1")
    assert got(source) == ("openai", set())


def test_the_application_still_loads_its_own_real_key():
    Path(".env").write_text("SHOP_KEY=the-real-one-2\n")
    source = 'import dotenv\ndotenv.load_dotenv(".env")\nreturn os.environ.pop("SHOP_KEY")'
    assert got(source) == ("the-real-one-2", set())


def test_listed_variables_take_their_example_or_a_value_by_name(monkeypatch):
    Path(".env.example").write_text("REGION=eu\nSHOP_URL=<your url>\nDATABASE=postgres://db\n")
    Path(".env").write_text("PORT=\n")
    Path(".env.sample").write_bytes(b"\xff\xfe")
    monkeypatch.setenv("PORT", "")
    source = """
if not os.getenv("DATABASE"):
    return [os.getenv("REGION"), os.environ["SHOP_URL"], os.environ["PORT"]]"""
    assert got(source)[0] == ["eu", "https://shop-url.example", "1"]


@pytest.mark.parametrize(
    ("module", "lookup", "value"),
    [
        ("tavily.client", 'os.getenv("TAVILY_API_KEY")', KEY),
        ("langchain_core.utils.utils", 'os.getenv("TAVILY_API_KEY")', KEY),
        ("installed_app", 'os.environ["SHOP_TOKEN"]', KEY),
        ("picks_a_provider", 'os.getenv("TAVILY_API_KEY")', None),
        ("openai", 'os.getenv("AZURE_OPENAI_API_KEY")', None),
        ("anthropic._client", 'os.getenv("ANTHROPIC_AUTH_TOKEN")', None),
        ("langsmith.client", 'os.getenv("LANGSMITH_API_KEY")', None),
        ("openai.lib.azure", 'os.getenv("OPENAI_API_VERSION")', "2024-10-21"),
        ("botocore.credentials", 'os.getenv("AWS_ACCESS_KEY_ID")', KEY),
    ],
)
def test_a_library_gets_only_its_own_key(module, lookup, value):
    assert got(f"return {lookup}", module, "site-packages")[0] == value


def test_a_placeholder_does_not_displace_another_credential(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "the-real-one-3")
    assert got('return os.getenv("GOOGLE_API_KEY")', "google.genai", "site-packages")[0] is None


def test_langchains_required_lookups_and_the_openai_client_are_answered():
    source = """
import openai
from langchain_core.utils import get_from_env
return get_from_env("id", "SEARCH_ENGINE"), openai.OpenAI(base_url="http://127.0.0.1:1").api_key"""
    assert got(source) == (("placeholder", KEY), {"SEARCH_ENGINE", "OPENAI_API_KEY"})


def test_a_settings_class_gets_what_it_requires():
    Path(".env").write_text("MAIL_PASSWORD=the-real-one-4\n")
    source = """
from pydantic_settings import BaseSettings
class Settings(BaseSettings, env_file=".env"):
    shop_token: str
    mail_password: str
    openai_api_key: str = ""
    groq_api_key: str = ""
return list(Settings().model_dump().values())"""
    assert got(source)[0] == [KEY, "the-real-one-4", KEY, ""]


def test_tracing_is_off_inside_and_on_again_after(monkeypatch):
    from langsmith.utils import get_env_var, tracing_is_enabled

    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    with environment():
        inside = tracing_is_enabled()
    after = tracing_is_enabled()
    get_env_var.cache_clear()
    assert (inside, after) == (False, True)
