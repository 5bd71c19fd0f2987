"""The two ways in which a sweep ends without a verdict. Each message has a cause and a remedy."""

from ..redaction import RedactedError
from ..usercode.specs import BadSpec


class BadSetting(BadSpec):
    """Wrong usage or input."""


class Untestable(RedactedError):
    """The application could not be tested."""
