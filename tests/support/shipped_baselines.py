"""Write the baselines that ship: each bug of a pinned engine, with its first example."""

from pathlib import Path

from bug_examples import examples

from stepstorm.harness.model.baseline import Baseline, Entry
from stepstorm.harness.model.replay import brief
from stepstorm.harness.report.baselines import baseline_text
from stepstorm.properties.bugs.catalogue import catalogue_for
from stepstorm.properties.bugs.releases import RELEASES

FOLDER = Path(__file__).parents[2] / "fixtures" / "baselines"


def text_of(engine):
    version = RELEASES[engine][-1]
    own = (it for it in reversed(examples()) if (it.engine, it.version) == (engine, version))
    first = {it.bug: it for it in own}
    entries = tuple(
        Entry(id=f"{example.finding}/{bug.id}", reason=bug.title, witness=brief(example.scenario))
        for bug in catalogue_for(engine).bugs
        if version in bug.on(engine).versions
        for example in [first[bug.id]]
    )
    return baseline_text(Baseline(command="run", made_on=f"{engine} {version}", entries=entries))


def path_of(engine):
    return FOLDER / f"{engine}-{RELEASES[engine][-1]}.json"


if __name__ == "__main__":
    for name in RELEASES:
        path_of(name).write_text(text_of(name), encoding="utf-8")
