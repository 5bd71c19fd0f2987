"""A report is added to a file that others write too, and replaces any other."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

REPORT = Path(__file__).parents[1] / "samples" / "report-1.json"
MIB = 2**20


@pytest.fixture
def summary(cli, monkeypatch):
    path = Path("summary").absolute()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    return path


def test_a_job_summary_keeps_what_it_had_and_stays_the_same_file(cli, summary):
    with summary.open("a") as held:
        print("| earlier |", end="", file=held, flush=True)
        cli("report", REPORT, "--markdown", summary)
        cli("report", REPORT, "--markdown", "summary")
        held.write("later")
    text = summary.read_text()
    assert text.startswith("| earlier |\n\n## stepstorm")
    assert (text.count("## stepstorm"), text.endswith("\nlater")) == (2, True)


@pytest.mark.parametrize(("size", "is_noted"), [(950_000, True), (MIB - 10, False)])
def test_a_job_summary_never_grows_past_what_github_accepts(cli, summary, size, is_noted):
    summary.write_text("x" * size)
    cli("report", REPORT, "--markdown", summary)
    assert size <= summary.stat().st_size <= MIB
    assert ("did not fit" in summary.read_text()) == is_noted


def test_any_other_file_is_replaced(cli, summary):
    Path("other.md").write_text("earlier")
    cli("report", REPORT, "--markdown", "other.md")
    assert Path("other.md").read_text().startswith("## stepstorm")


def test_a_numbered_descriptor_is_written_where_it_stands(cli):
    descriptor = os.open("log", os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, b"earlier\n")
    cli("report", REPORT, "--markdown", f"/dev/fd/{descriptor}")
    os.write(descriptor, b"later")
    os.close(descriptor)
    text = Path("log").read_text()
    assert (text.startswith("earlier\n## stepstorm"), text.endswith("\nlater")) == (True, True)


def test_redirected_stdout_gets_the_reports_and_the_text(cli, unmeasured_programs):
    text = cli("report", REPORT).out
    formats = ["--junit", "/dev/stdout", "--markdown", "/dev/stdout"]
    with Path("log").open("w") as log:
        print("earlier", file=log, flush=True)
        command = [sys.executable, "-m", "stepstorm", "report", REPORT, *formats]
        subprocess.run(command, stdout=log, check=False)
    written = Path("log").read_text()
    assert written.startswith("earlier\n<?xml")
    assert ("## stepstorm" in written, written.endswith(text)) == (True, True)
