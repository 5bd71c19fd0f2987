import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("engine", "fixtures", "harness", "properties")
MOST_JSON_BYTES = 500_000


def files_under(folder, prefix):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {f"{prefix}/{path.relative_to(folder).as_posix()}" for path in files}


def can_build():
    return any(int(found.version.split(".")[0]) >= 77 for found in distributions(name="setuptools"))


@pytest.mark.skipif(not can_build(), reason="needs setuptools 77, which `make test` installs")
@pytest.mark.slow
def test_the_wheel_holds_exactly_the_tree_and_little_json(tmp_path):
    # A copy, since a build leaves files behind; and without the symlinks, which only tools need.
    tree = tmp_path / "tree"
    litter = ("__pycache__", ".*")
    shutil.copytree(
        ROOT / "src/stepstorm",
        tree / "src/stepstorm",
        ignore=shutil.ignore_patterns(*litter, *FOLDERS),
    )
    expected = files_under(tree / "src/stepstorm", "stepstorm")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tree / folder, ignore=shutil.ignore_patterns(*litter))
        expected |= files_under(tree / folder, f"stepstorm/{folder}")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tree)

    # An isolated build would download setuptools.
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    built = subprocess.run(build, cwd=tree, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr

    (wheel,) = (tree / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
        data = [file.file_size for file in archive.infolist() if file.filename.endswith(".json")]
    assert 0 < sum(data) < MOST_JSON_BYTES
