"""The two ways in which a sweep ends without a verdict. Each message has a cause and a remedy."""

from ..specs import BadSpec


class BadSetting(BadSpec):
    """Wrong usage or input."""


class Untestable(Exception):
    """The application could not be tested."""
