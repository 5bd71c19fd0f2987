"""Raw results, saved with the conditions that they were measured under."""

import json
import platform
from importlib.metadata import version
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "reports" / "measurements"
_PACKAGES = ("stepstorm", "langgraph", "hypothesis")


def save(name, results):
    conditions = {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        **{package: version(package) for package in _PACKAGES},
    }
    FOLDER.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"conditions": conditions, **results}, indent=1, ensure_ascii=False)
    (FOLDER / f"{name}.json").write_text(text + "\n", encoding="utf-8")
