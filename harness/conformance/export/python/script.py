"""Put a Python script together."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePath

from ....model import graph as g
from ..choice import CannotExport
from ..client import ClientWriter
from ..graphs import definitions
from ..layout import WATCHING, header, indented, names_in, predictions, quoted_lines, tidied
from ..notes import BUILT, REFUSED
from ..reproduction import Reproduction
from ..templates import needed, wraps_checkpointer
from .helpers import helpers
from .spelling import Python

_STANDARD = {
    "": (
        "asyncio itertools json logging operator os random re sqlite3 sys threading time "
        "traceback uuid"
    ),
    "collections": "Counter",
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
    "langgraph.errors": "GraphBubbleUp GraphDrained NodeError",
    "langgraph.func": "entrypoint task",
    "langgraph.graph": "END START StateGraph add_messages",
    "langgraph.prebuilt": "ToolNode",
    "langgraph.runtime": "RunControl get_runtime",
    "langgraph.types": "CachePolicy Command RetryPolicy Send TimeoutPolicy interrupt",
    "pydantic": "BaseModel Field",
}
_PRELUDE = """\
os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))"""
_STARTING_VALUES = {"call": 0, "dead": False, "failures": 0, "moments": [], "last_write": 0}
_VERDICT = """\
def verdict():
    print("expected:", *EXPECTED or ["nothing"], sep="\\n  ")
    print("observed:", *observed or ["nothing"], sep="\\n  ")
    if sorted(observed) == sorted(FAULTY):
        print("The bug shows.")
        return 1
    is_sound = sorted(observed) == sorted(EXPECTED)
    print("The bug does not show" + ("." if is_sound else " as recorded: compare the notes."))
    return 0"""
_ONLY_BUILDING = """\
def main():
    try:
{built}
    except Exception as error:
        print(error)
        note(f"{refused} {{type(error).__name__}}")"""
_EDGES = {"START": f'START = "{g.START}"', "END": f'END = "{g.END}"'}
_BUILT_IN = ("START", "END", "cache", "add_to_tally", "broken_reducer")
"""Beside classes, the helpers that must exist when the graph is built."""


def python_script(repro: Reproduction) -> str:
    lang = Python(repro, repro.scenario.options.sync_calls)
    subject = "\n\n\n".join(_subject(lang))
    ending = "\n".join(_ending(lang))
    table = {name: text for name, text in _EDGES.items() if name not in _libraries(repro)}
    table |= lang.schemas() | helpers(lang, "now.asked" in subject)
    used = needed(f"{subject}\n{ending}", table)
    # What the graph is made of comes first, and the means of watching it come last.
    parts = [used.pop(name) for name in _BUILT_IN if name in used]
    parts += [text for text in used.values() if text.startswith("class ")]
    tools = [text for text in used.values() if text.startswith(("def ", "async ", "@"))]
    values = [text for text in used.values() if text not in (*parts, *tools)]
    fields = set(re.findall(r"\bnow\.(\w+)", "\n".join((subject, *used.values()))))
    if now := {name: value for name, value in _STARTING_VALUES.items() if name in fields}:
        values.insert(0, f"now = {lang.call('SimpleNamespace', **now)}")
    watching = "\n".join((f"# {WATCHING}", "observed = []", *values))
    code = tidied("\n\n\n".join((*parts, subject, watching, *tools, _VERDICT, ending)))
    names = names_in(f"{_PRELUDE}\n{code}")
    sections = (
        header(repro, "#", _usage(repro)),
        _imports(_modules_by_name(_STANDARD), names),
        "\n".join(_prelude(lang, code)),
        _imports(_libraries(repro), names),
        "\n".join(
            f"# {meaning}\n{quoted_lines(name, list(map(lang.literal, lines)), lang.INDENT)}"
            for name, meaning, lines in predictions(repro)
        ),
    )
    return _checked("\n\n".join(sections) + f"\n\n\n{code}\n")


def _checked(script: str) -> str:
    """Python exits 1 on a syntax error, which would read as the bug."""
    try:
        ast.parse(script)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise CannotExport(f"its script would not be valid Python ({error})") from None
    return script


def _usage(repro: Reproduction) -> str:
    if repro.imports:
        return "Run it with Python 3.11 or later, from the folder in which the engine was tested."
    if repro.replay.target.name == "langgraph":
        return "Run it with Python 3.11 or later."
    return "This script is written for LangGraph: change its imports to those of your engine."


def _prelude(lang: Python, code: str) -> Iterator[str]:
    repro = lang.repro
    yield _PRELUDE
    if not (code + "".join((*repro.faulty, *repro.expected))).isascii() or "\\u" in code:
        yield 'sys.stdout.reconfigure(errors="backslashreplace")'
    if repro.imports:
        file = PurePath((repro.replay.target_option or "").partition(".py")[0])
        yield f"sys.path[:0] = {lang.literal(list(dict.fromkeys(('.', file.parent.as_posix()))))}"


def _subject(lang: Python) -> list[str]:
    functions, graphs = definitions(lang, _checkpointer(lang))
    building = "\n\n".join(graphs)
    if lang.repro.watches("build"):
        built = indented([building, f'note("{BUILT}")'], lang.INDENT * 2)
        return [*functions, _ONLY_BUILDING.format(built=built, refused=REFUSED)]
    head = "def main():" if lang.sync else "async def main():"
    return [*functions, building, f"{head}\n{indented(ClientWriter(lang).lines(), lang.INDENT)}"]


def _checkpointer(lang: Python) -> str | None:
    store = lang.repro.scenario.store
    if store is None:
        return None
    # Where an abort lands depends on each await, and an engine may skip those of its own saver.
    needs_awaits = lang.repro.has_fault("abort") and not lang.is_langgraph
    own = needs_awaits or wraps_checkpointer(lang.repro)
    if store.kind == "memory":
        return "Saver()" if own else "InMemorySaver()"
    name = "Saver" if own or not lang.sync else "SqliteSaver"
    return f'{name}(sqlite3.connect(":memory:", check_same_thread=False))'


def _ending(lang: Python) -> Iterator[str]:
    repro = lang.repro
    for note in repro.watches("warnings"):
        yield "listener = logging.Handler(logging.WARNING)"
        yield f"listener.emit = lambda record: {lang.note(note)}"
        yield "logging.getLogger().addHandler(listener)"
    for chance in (note.chance for note in repro.notes if note.chance is not None):
        yield f"random.random = lambda: {chance}  # Take the chance out of the jitter."
        yield "random.uniform = lambda low, high: low + (high - low) * random.random()"
    yield "main()" if lang.sync or repro.watches("build") else "asyncio.run(main())"
    yield "sys.exit(verdict())"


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
