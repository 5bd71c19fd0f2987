"""What is wrong with the code that a command was given."""

from ..errors import UsageError


class BadSpec(UsageError):
    """The user's code cannot be loaded, or is not what the command needs."""
