import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_part_has_a_floor_in_the_layers_contract():
    """import-linter does not look at a module that the contract leaves out."""
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    [layers] = [it["layers"] for it in contracts["contracts"] if it["type"] == "layers"]
    listed = {name for layer in layers for name in layer.split(" | ")}

    def parts(folder):
        found = (*folder.glob("[a-z]*.py"), *(it.parent for it in folder.glob("*/__init__.py")))
        return {path.stem for path in found}

    inner = {f"harness.{name}" for name in parts(ROOT / "harness")}
    outer = {*parts(ROOT / "src" / "stepstorm"), "engine", "fixtures", "properties"} - {"harness"}
    assert listed == inner | outer
