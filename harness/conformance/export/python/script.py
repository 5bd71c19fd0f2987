"""Put a Python script together."""

import ast
from collections.abc import Iterator
from pathlib import PurePath

from ....model import graph as g
from ..choice import CannotExport
from ..client import ClientWriter
from ..graphs import definitions
from ..layout import header, indented, names_in, tidied
from ..reproduction import Reproduction
from ..templates import needed, wraps_checkpointer
from ..wording import heading
from .helpers import CONNECTION, helpers
from .spelling import ENGINE_ERRORS, Python

_STANDARD = {
    "": "asyncio itertools logging operator os random re sqlite3 sys threading time uuid",
    "collections": "defaultdict",
    "concurrent.futures": "ThreadPoolExecutor",
    "contextlib": "suppress",
    "dataclasses": "dataclass field",
    "functools": "partial",
    "types": "SimpleNamespace",
    "typing": "Annotated Any TypedDict",
}
_LIBRARIES = {
    "": "httpx openai requests",
    "langchain_core.callbacks": "dispatch_custom_event",
    "langchain_core.messages": "AIMessage RemoveMessage ToolMessage",
    "langgraph.cache.memory": "InMemoryCache",
    "langgraph.channels": "UntrackedValue",
    "langgraph.checkpoint.memory": "InMemorySaver",
    "langgraph.checkpoint.sqlite": "SqliteSaver",
    "langgraph.config": "get_config",
    "langgraph.errors": " ".join((*ENGINE_ERRORS, "NodeError")),
    "langgraph.func": "entrypoint task",
    "langgraph.graph": "END START MessagesState StateGraph add_messages",
    "langgraph.prebuilt": "ToolNode",
    "langgraph.runtime": "RunControl get_runtime",
    "langgraph.types": "CachePolicy Command RetryPolicy Send TimeoutPolicy interrupt",
    "pydantic": "BaseModel Field",
}
_NO_TRACING = 'os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"'
_EXIT_CODES = (
    'sys.excepthook = lambda *e: (sys.__excepthook__(*e), {exit}(1 if str(e[1]) == "bug" else 2))'
)
_EDGES = {"START": f'START = "{g.START}"', "END": f'END = "{g.END}"'}
_FOR_FUNCTIONS = ("began", "control", "run")
"""The client's variables that a function of the graph may use."""


def python_script(repro: Reproduction) -> str:
    lang = Python(repro, repro.scenario.options.sync_calls)
    functions, graphs = definitions(lang, _checkpointer(lang))
    statements = _statements(lang, "\n".join(graphs), names_in("\n".join(functions)))
    variables = [text for _, text in lang.variables.values() if text]
    table = {name: text for name, text in _EDGES.items() if name not in _libraries(repro)}
    table |= helpers(lang) | lang.schemas()
    used = needed("\n".join((*functions, *variables, statements)), table).values()
    defined = [text for text in used if text.startswith(("class ", "def ", "async ", "@"))]
    # Functions read the variables only once they are called, so those can stand with the graph.
    rest = "\n".join((*(text for text in used if text not in defined), *variables, statements))
    code = tidied("\n\n\n".join((*defined, *functions, rest)), lang.INDENT)
    prelude = "\n".join(_prelude(repro, lang))
    names = names_in(f"{prelude}\n{code}")
    top = header((*heading(lang), *_usage(repro)), "#")
    standard, others = (
        _imports(_modules_by_name(_STANDARD), names),
        _imports(_libraries(repro), names),
    )
    return _checked(f"{top}\n{standard}\n\n{prelude}\n\n{others}\n\n\n{code}\n")


def _checked(script: str) -> str:
    """Python exits 1 on a syntax error, which would read as the bug."""
    try:
        ast.parse(script)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise CannotExport(f"its script would not be valid Python ({error})") from None
    return script


def _usage(repro: Reproduction) -> Iterator[str]:
    if repro.imports:
        yield "Run it from the folder in which the engine was tested."
    elif repro.replay.target.name != "langgraph":
        yield "This script is written for LangGraph: change its imports to those of your engine."


def _prelude(repro: Reproduction, lang: Python) -> Iterator[str]:
    yield _NO_TRACING
    # Python would wait for the thread of a sync call that hangs.
    yield _EXIT_CODES.format(exit="os._exit" if lang.sync and repro.may_hang else "sys.exit")
    if repro.imports:
        file = PurePath((repro.replay.target_option or "").partition(".py")[0])
        yield f"sys.path[:0] = {lang.literal(list(dict.fromkeys(('.', file.parent.as_posix()))))}"


def _statements(lang: Python, building: str, in_functions: set[str]) -> str:
    repro = lang.repro
    if repro.watches("build"):
        error = next(it.trace.rejected.error for it in repro.comparison if it.trace.rejected)
        built = indented([building, "refusal = None"], lang.INDENT)
        caught = f"except {lang.catchable(error)} as error:\n    refusal = error"
        test = "refusal is None" if repro.faulty[0] else "refusal"
        return f"try:\n{built}\n{caught}\n{lang.say('assert', test=test)}"
    lines = [*_listeners(lang), *filter(None, ClientWriter(lang).lines())]
    if not lang.has_main:
        return "\n".join((building, *lines))
    if shared := [name for name in _FOR_FUNCTIONS if name in in_functions]:
        lines.insert(0, f"global {', '.join(shared)}")
    main = f"async def main():\n{indented(lines, lang.INDENT)}"
    return f"{building}\n\n\n{main}\n\n\nasyncio.run(main())"


def _checkpointer(lang: Python) -> str | None:
    store = lang.repro.scenario.store
    if store is None:
        return None
    # Where an abort lands depends on each await, and an engine may skip those of its own saver.
    needs_awaits = lang.repro.has_fault("abort") and not lang.is_langgraph
    if needs_awaits or wraps_checkpointer(lang.repro) or (store.kind == "sqlite" and not lang.sync):
        return "saver"
    return "InMemorySaver()" if store.kind == "memory" else f"SqliteSaver({CONNECTION})"


def _listeners(lang: Python) -> Iterator[str]:
    for note in lang.repro.watches("warnings"):
        yield "listener = logging.Handler(logging.WARNING)"
        yield f"listener.emit = {lang.list_for(note)}.append"
        yield "logging.getLogger().addHandler(listener)"
    for chance in (note.chance for note in lang.repro.notes if note.chance is not None):
        yield f"random.random = lambda: {chance}  # Take the chance out of the jitter."
        yield "random.uniform = lambda low, high: low + (high - low) * random.random()"


def _modules_by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: module for module, offered in table.items() for name in offered.split()}


def _libraries(repro: Reproduction) -> dict[str, str]:
    """By name, the module that has it. A file's word counts only for names that scripts use."""
    known = _modules_by_name(_LIBRARIES)
    if not repro.imports:
        return known
    others = {name: module for name, module in known.items() if not module.startswith("lang")}
    wanted = (*known, "write_state", "report_event")
    return others | {name: repro.imports[name] for name in wanted if name in repro.imports}


def _imports(modules: dict[str, str], names: set[str]) -> str:
    used = sorted((module, name) for name, module in modules.items() if name in names)
    lines = [f"import {name}" for module, name in used if not module]
    for source in dict.fromkeys(module for module, _ in used if module):
        lines.append(f"from {source} import {', '.join(n for m, n in used if m == source)}")
    return "\n".join(lines)
