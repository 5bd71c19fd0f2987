"""How a verdict is shown. Every format reads this table, so that none is kinder than another."""

from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "bad", "known", "warn", "untested", "broken"]


@dataclass(frozen=True, slots=True)
class Mark:
    word: str
    tone: Tone
    meaning: str


FAIL = Mark("fail", "bad", "It was violated.")
KNOWN = Mark("fail (known)", "known", "It was violated only in ways that the baseline accepts.")
DIFFERS = Mark("differs", "warn", "The engine departs from the specification, as it may.")
ADVICE = Mark("advice", "warn", "Worth a look, but it does not fail the run.")
INCONCLUSIVE = Mark("inconclusive", "broken", "The harness could not judge it.")
UNCONFIRMED = Mark("unconfirmed", "untested", "It held, but in a run that could not test.")
UNSUPPORTED = Mark("unsupported", "untested", "The target lacks what it needs.")
NOT_EXERCISED = Mark("not exercised", "untested", "Nothing put it to the test.")
NOT_APPLICABLE = Mark("not applicable", "untested", "The law has no meaning for this reducer.")
PASS = Mark("pass", "good", "It was exercised, and it held.")

MARKS = (
    FAIL,
    KNOWN,
    DIFFERS,
    ADVICE,
    INCONCLUSIVE,
    UNCONFIRMED,
    UNSUPPORTED,
    NOT_EXERCISED,
    NOT_APPLICABLE,
    PASS,
)

BY_VERDICT = {
    "pass": PASS,
    "fail": FAIL,
    "differs": DIFFERS,
    "not-exercised": NOT_EXERCISED,
    "unsupported": UNSUPPORTED,
    "inconclusive": INCONCLUSIVE,
    "holds": PASS,
    "broken": FAIL,
    "not-applicable": NOT_APPLICABLE,
    "not-tested": NOT_EXERCISED,
}
"""Of a clause, or of one reducer under one law."""
