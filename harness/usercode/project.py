"""Reads a `langgraph.json` as LangGraph's command line and server do. It imports no user's code."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ..errors import UsageError, choose
from ..report.files import BadFile, read_json
from .errors import BadSpec

DEFAULT_SPEC = "langgraph.json"

_SPEC = re.compile(r"(.*?\.json)(?::(.*))?", re.DOTALL | re.IGNORECASE)
_JAVASCRIPT = (".ts", ".mts", ".cts", ".js", ".mjs", ".cjs")
_EXAMPLE = '"graphs": {"agent": "./agent.py:graph"}'


class _Entry(BaseModel):
    path: str


class _Store(BaseModel):
    index: dict[str, Any] | None = None


class _Serde(BaseModel):
    pickle_fallback: bool = True


class _Checkpointer(BaseModel):
    serde: _Serde | None = None


class _File(BaseModel):
    """The other keys are about the server and its image."""

    graphs: dict[str, str | _Entry] = {}
    dependencies: list[str] | None = None
    env: str | dict[str, str | int | float | bool | None] | None = None
    store: _Store | None = None
    checkpointer: _Checkpointer | None = None
    auth: Any = None


@dataclass(frozen=True, slots=True)
class Project:
    file: str
    """As the user gave it."""
    folder: Path
    """Where its paths start."""
    graphs: Mapping[str, str]
    """Where each is, by its name. A SPEC with a name leaves only that one."""
    dependencies: tuple[str, ...]
    env: Path | Mapping[str, str]
    index: Mapping[str, Any] | None
    """How the store embeds its items."""
    has_auth: bool
    pickles: bool
    """Its checkpointer falls back on pickling."""

    def specs(self) -> dict[str, str]:
        return {name: f"{self.file}:{name}" for name in self.graphs}

    def only_graph(self) -> tuple[str, str | None]:
        """Its file or module, and its attribute."""
        name, *others = self.graphs
        if others:
            names = ", ".join(self.graphs)
            raise BadSpec(
                f"{self.file} has several graphs: {names}. Name one, as {self.file}:NAME."
            )
        source, attribute = _parts(self.graphs[name])
        if source.endswith(_JAVASCRIPT):
            raise BadSpec(
                f"{name} is a JavaScript graph, and only Python graphs can be tested. "
                f"Name one of those, as {self.file}:NAME."
            )
        return source, attribute

    def import_folders(self) -> list[Path]:
        """Where modules are found once the dependencies are installed, which they need not be."""
        return [it for it in dict.fromkeys(self._import_folders()) if it.is_dir()]

    def _import_folders(self) -> Iterator[Path]:
        for dependency in (".", *self.dependencies):
            if os.path.isdir(folder := self.folder / dependency):  # Or it is a package's name.
                yield from (folder := folder.resolve(), folder / "src")
                if (folder / "__init__.py").is_file():
                    yield package_root(folder / "__init__.py")
        for source, _ in map(_parts, self.graphs.values()):
            file = self.folder / source
            if source.endswith(".py") and os.path.isfile(file.with_name("__init__.py")):
                yield package_root(file.resolve())


def package_root(file: Path) -> Path:
    """The folder from which it is imported."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").is_file())


def split_project(spec: object) -> tuple[str, str | None] | None:
    """The file, and the graph's name if there is one. None for any other kind of SPEC."""
    if not isinstance(spec, str) or not (found := _SPEC.fullmatch(spec)):
        return None
    file, name = found.groups()
    could_be_module = all(part.isidentifier() for part in file.split("."))  # As `app.json` is.
    is_file = file.startswith("langgraph.") or not could_be_module or os.path.isfile(file)
    return (file, name) if is_file else None


def is_listed(file: str) -> bool:
    """Whether the current folder's langgraph.json has a graph in this file."""
    try:
        project = project_of(default_spec())
    except BadSpec:
        return False
    sources = (_parts(it)[0] for it in project.graphs.values()) if project else ()
    return Path(file).resolve() in (Path(source).resolve() for source in sources)


def graph_name(spec: object) -> str | None:
    """The NAME of `langgraph.json:NAME`."""
    return parts[1] if (parts := split_project(spec)) else None


def project_of(spec: object) -> Project | None:
    """None for any other kind of SPEC."""
    if not (parts := split_project(spec)):
        return None
    file, name = parts
    read = _read(file)
    graphs = {key: it if isinstance(it, str) else it.path for key, it in read.graphs.items()}
    folder = _folder_of(file, graphs)
    try:
        chosen = graphs if name is None else {name: choose("graph", name, graphs)}
    except UsageError as error:
        raise BadSpec(f"{file}: {error}") from None
    env = read.env or {}
    return Project(
        file,
        folder,
        chosen,
        tuple(read.dependencies or ()),
        folder / env
        if isinstance(env, str)
        else {k: str(v) for k, v in env.items() if v is not None},
        read.store.index if read.store else None,
        bool(read.auth),
        ((read.checkpointer and read.checkpointer.serde) or _Serde()).pickle_fallback,
    )


def default_spec() -> str:
    """For a command that is given none."""
    if os.path.isfile(DEFAULT_SPEC):
        return DEFAULT_SPEC
    above = (Path(os.path.relpath(it / DEFAULT_SPEC)) for it in Path.cwd().parents)
    near = (it for it in (*sorted(Path().glob(f"*/{DEFAULT_SPEC}")), *above) if os.path.isfile(it))
    raise BadSpec(
        f"no SPEC was given, and this folder has no {DEFAULT_SPEC}. Name your graph, as in "
        f"agent.py:graph, or your project's file, as in {next(near, f'app/{DEFAULT_SPEC}')}."
    )


def _read(file: str) -> _File:
    remedy = "Give the project's langgraph.json, or name a graph, as in agent.py:graph."
    try:
        read = _File.model_validate(read_json(Path(file), remedy))
    except BadFile as bad:
        raise BadSpec(str(bad)) from None
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        what = ".".join(map(str, place[: 2 if place[:1] == ("graphs",) else 1])) or "its outline"
        raise BadSpec(
            f"in {file}, {what} is not as LangGraph reads it. `langgraph validate` says more."
        ) from None
    if not read.graphs:
        raise BadSpec(f"{file} lists no graph. Add one, as in {_EXAMPLE}.")
    return read


def _parts(entry: str) -> tuple[str, str | None]:
    source, colon, attribute = entry.rpartition(":")
    source, attribute = (source, attribute) if colon else (entry, "")
    return source.replace("\\", "/"), attribute or None


def _folder_of(file: str, graphs: Mapping[str, str]) -> Path:
    """`langgraph build` starts from the file's folder, and `langgraph dev` from the current one."""
    own, sources = Path(file).absolute().parent, [_parts(it)[0] for it in graphs.values()]
    fit = (at for at in (own, Path.cwd()) if any(os.path.isfile(at / it) for it in sources))
    return next(fit, own).resolve()
