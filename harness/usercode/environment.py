"""What the user's code finds around it: its project's folders and variables, and placeholders."""

import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dotenv import dotenv_values

from ..redaction import SECRETS
from ..report.words import joined
from .errors import BadSpec
from .placeholders import KEY, Placeholders
from .project import Project, project_of

_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist", "example.env")


@contextmanager
def environment(*specs: object, given: set[str] | None = None) -> Iterator[None]:
    """`given` gathers the names of the variables that get a placeholder."""
    projects = [project for spec in specs if (project := project_of(spec))]
    variables = {name: value for it in projects for name, value in _variables(it).items()}
    SECRETS.learn(variables)
    folders = [project.folder for project in projects] or [Path.cwd()]
    examples, in_files = _near(folders, _EXAMPLES), _near(folders, (".env",))
    unset = {name: "" for name, value in (in_files | variables).items() if not value}
    placeholders = Placeholders(unset | examples, in_files, set() if given is None else given)
    with ExitStack() as undo:
        for folder in (str(it) for project in projects for it in project.import_folders()):
            if folder not in sys.path:
                sys.path.append(folder)
                undo.callback(_leave_path, folder)
        undo.callback(_restore, dict(os.environ), variables)
        # As on the server, the project's value wins. An empty one stands for none.
        os.environ.update({k: v for k, v in variables.items() if v})
        undo.enter_context(placeholders.offered())
        yield


@contextmanager
def told_environment(*specs: object) -> Iterator[None]:
    """For a command whose verdict does not rest on the placeholders."""
    given: set[str] = set()
    with environment(*specs, given=given):
        yield
    if given:
        logging.getLogger("stepstorm").warning(
            "Placeholders stood in for %s.", joined(sorted(given))
        )


def _variables(project: Project) -> Mapping[str, str]:
    try:
        variables = _read(project.env) if isinstance(project.env, Path) else project.env
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", None) or "it is not in UTF-8"
        raise BadSpec(f"cannot read {project.env}: {why}. Mend it, or move it away.") from None
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise BadSpec(f"the env of {project.file} has a bad variable, {name!r}. Mend it.")
    return variables


def _read(file: Path) -> dict[str, str]:
    """A file that is missing is empty, as it is for the server."""
    return {k: v or "" for k, v in dotenv_values(file, encoding="utf-8-sig").items()}


def _near(folders: list[Path], names: tuple[str, ...]) -> dict[str, str]:
    """Nobody named these files, so one that cannot be read is passed over."""
    found: dict[str, str] = {}
    for file in (folder / name for folder in folders for name in names):
        with suppress(OSError, UnicodeError):
            found |= _read(file) if file.is_file() else {}
    return found


def _restore(before: Mapping[str, str], variables: Mapping[str, str]) -> None:
    """What the user's code has set stays, since its module may not be imported again."""
    copied = [name for name, value in os.environ.items() if value == KEY]
    for name in (*variables, *copied):
        os.environ.pop(name, None)
        if name in before:
            os.environ[name] = before[name]


def _leave_path(folder: str) -> None:
    with suppress(ValueError):
        sys.path.remove(folder)
