"""Write reports/README.md, the known bugs by version, from the catalogue alone."""

from pathlib import Path

from stepstorm.harness.report.markdown import table
from stepstorm.properties.bugs.catalogue import BUGS
from stepstorm.properties.bugs.releases import JS, PYTHON, RELEASES

PAGE = Path(__file__).parents[2] / "reports" / "README.md"

_NAMES = {PYTHON: "Python", JS: "JS"}
_PACKAGES = {PYTHON: "langgraph", JS: "@langchain/langgraph"}
_SCRIPTS = {PYTHON: "../tests/upstream/scripts/{}.py", JS: "../tests/js/scripts/{}.mjs"}
_INTRODUCTION = """# Known bugs of LangGraph

What can go wrong with retries, error handlers, interrupts and resumes in LangGraph for
[Python](#python) and [JS](#js), on which releases, and how to avoid it. The worst come first.

- **Can one hit your graph?** For Python, [`stepstorm lint`](../docs/lint.md) lists those that it
  can meet.
- **Does your release have it?** Each bug has a script that needs only LangGraph. It exits 1 while
  the bug shows, and 0 with `--workaround`.
- **Something else?** These are the bugs that [`stepstorm run`](../docs/run.md) finds, and not
  all that there are. [Verdicts](verdicts.md) has the result of each rule that it checks.

`make catalogue` writes this page from the [catalogue](../properties/bugs)."""


def page(bugs=BUGS):
    tables = (_by_version(engine, [it for it in bugs if it.on(engine)]) for engine in RELEASES)
    return "\n\n".join((_INTRODUCTION, *tables, "## Each bug", *map(_in_full, bugs))) + "\n"


def _by_version(engine, bugs):
    releases = RELEASES[engine]
    rows = [
        (
            f"[{bug.title}](#{bug.id})",
            bug.harm,
            *("❌" if it in bug.on(engine).versions else "✅" for it in releases),
        )
        for bug in bugs
    ]
    newest = sum(releases[-1] in bug.on(engine).versions for bug in bugs)
    return (
        f"## {_NAMES[engine]}\n\n`{_PACKAGES[engine]}` {releases[-1]} has {newest} of these "
        f"{len(bugs)} bugs. ❌ marks a release that has the bug, and ✅ one that does not.\n\n"
        + table(("Bug", "Harm", *releases), rows)
    )


def _in_full(bug):
    rows = [("Harm", bug.harm)]
    for label in ("trigger", "workaround"):
        own = {_NAMES[it.engine]: getattr(bug.report(it.engine), label) for it in bug.seen}
        if len(set(own.values())) == 1:
            rows.append((label.capitalize(), own.popitem()[1]))
        else:
            rows += ((f"{label.capitalize()} in {name}", it) for name, it in own.items())
    rows.append(("Cause", bug.cause))
    for seen in bug.seen:
        links = [f"[script]({_SCRIPTS[seen.engine].format(bug.id)})", *map(_link, seen.upstream)]
        rows.append((_NAMES[seen.engine], " · ".join((", ".join(seen.versions), *links))))
    facts = "\n".join(f"- **{label}:** {said}" for label, said in rows)
    return f"### {bug.id}\n\n**{bug.title}**\n\n{facts}"


def _link(url):
    *_, repository, kind, number = url.split("/")
    return f"[{repository} {kind.removesuffix('s')} {number}]({url})"


def write():
    PAGE.write_text(page(), encoding="utf-8")


if __name__ == "__main__":
    write()
