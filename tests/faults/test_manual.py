"""Runs the examples of docs/faults.md, in order, as one program."""

import re
import sys
from pathlib import Path
from types import ModuleType

from stepstorm import faults

MANUAL = Path(__file__).parents[2] / "docs" / "faults.md"


def test_the_examples_run(monkeypatch):
    text = MANUAL.read_text(encoding="utf-8")
    module = ModuleType("manual")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    examples = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert len(examples) >= 5
    for example in examples:
        # The padding makes a traceback point at the manual's own lines.
        source = "\n" * text.count("\n", 0, example.start(1)) + example[1]
        exec(compile(source, MANUAL, "exec"), vars(module))


def test_every_public_name_is_in_the_manual():
    text = MANUAL.read_text(encoding="utf-8")
    assert [name for name in faults.__all__ if not re.search(rf"`[\w ]*\b{name}\b", text)] == []
