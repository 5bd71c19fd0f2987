import pytest

from stepstorm.harness.redaction import SECRETS

from ..chaos.conftest import cli, in_empty_folder  # noqa: F401


@pytest.fixture
def new_process():
    """Forgets the secrets that this process has learned."""
    return SECRETS.__init__


@pytest.fixture(autouse=True)
def with_no_secret_known(new_process):
    new_process()
    yield
    new_process()
