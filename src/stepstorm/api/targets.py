"""From the text after `--target` to a loaded target."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from ..harness.errors import UsageError
from ..harness.redaction import SECRETS
from ..harness.targets.builtin import TARGETS
from ..harness.targets.custom import load_custom
from ..harness.targets.stdio import StdioTarget
from ..harness.targets.target import Target, TargetUnavailable
from ..harness.usercode.specs import BadSpec, NoSuchModule


def load_target(option: str) -> Target:
    """May raise TargetUnavailable, or AdapterFault if a program fails its handshake."""
    SECRETS.learn(option)
    try:
        return TARGETS[option].load() if option in TARGETS else load_custom(option)
    except NoSuchModule as error:
        nearest = get_close_matches(option.lower(), TARGETS, n=1)
        guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise TargetUnavailable(
            f"unknown target {option!r}: {error}{guess} "
            f"A target is {', '.join(TARGETS)}, a module, a .py file, or 'cmd:COMMAND'."
        ) from None
    except BadSpec as error:
        raise TargetUnavailable(str(error)) from None


@contextmanager
def opened(target: str | Target) -> Iterator[Target]:
    """A program that is started here also ends here."""
    if not isinstance(target, str):
        yield target
        return
    try:
        loaded = load_target(target)
    except TargetUnavailable as error:
        raise UsageError(str(error)) from None
    try:
        yield loaded
    finally:
        if isinstance(loaded, StdioTarget):
            loaded.close()
