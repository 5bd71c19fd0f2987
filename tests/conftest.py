import os

from hypothesis import settings
from postgres import postgres_server, postgres_url  # noqa: F401

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
# The default seed depends on it.
os.environ.pop("CI", None)

settings.register_profile("project", derandomize=True, deadline=None, database=None)
settings.load_profile("project")
