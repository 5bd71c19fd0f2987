"""The text of docs/chaos.md, whose examples are tested."""

import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs" / "chaos.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)
