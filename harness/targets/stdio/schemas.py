"""The published JSON Schemas. `python -m stepstorm.harness.targets.stdio.schemas FOLDER`."""

import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from ...model.scenario import Scenario
from ...report.files import write_json
from .messages import FROM_ADAPTER, FROM_HOST, PROTOCOL


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        """Each tag has a default in its own class, but a union cannot be read without it."""
        choices = super().tagged_union_schema(schema)["oneOf"]
        return {"type": "object", "required": [schema["discriminator"]], "oneOf": choices}


def schemas() -> dict[str, dict[str, Any]]:
    """By file name."""
    subjects: dict[str, tuple[str, TypeAdapter[Any]]] = {
        f"host-{PROTOCOL}": ("A line from stepstorm to an adapter", FROM_HOST),
        f"adapter-{PROTOCOL}": ("A line from an adapter to stepstorm", FROM_ADAPTER),
        "scenario-1": ("A stepstorm scenario", TypeAdapter(Scenario)),
    }
    return {
        f"{name}.json": {
            "$schema": _Plain.schema_dialect,
            **subject.json_schema(schema_generator=_Plain),
            "title": title,
        }
        for name, (title, subject) in subjects.items()
    }


if __name__ == "__main__":
    for file, schema in schemas().items():
        write_json(Path(sys.argv[1], file), schema)
