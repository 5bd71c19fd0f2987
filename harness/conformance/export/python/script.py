"""Put a Python script together."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath

from ....model import graph as g
from ..choice import CannotExport
from ..layout import (
    WATCHING,
    header,
    indented,
    names_in,
    predictions,
    quoted_lines,
    tidied,
    with_helpers,
)
from ..outline import Function, identifiers, parts_of
from ..plan import Plan
from ..probes import BUILT, REFUSED
from . import helpers
from .calling import calling_helpers
from .client import main_function
from .functions import FunctionWriter
from .graphs import GraphWriter, schemas
from .spelling import INDENT, called, literal, note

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
_STARTING_VALUES = {
    "call": "0",
    "dead": "False",
    "failures": "0",
    "moments": "[]",
    "last_write": "0",
}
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
_EDGES = {"START": f"START = {literal(g.START)}", "END": f"END = {literal(g.END)}"}
_BUILT_IN = ("START", "END", "cache", "add_to_tally", "broken_reducer")
"""Beside classes, the helpers that must exist when the graph is built."""


def python_script(plan: Plan) -> str:
    subject = "\n\n\n".join(_subject(plan))
    ending = "\n".join(_ending(plan))
    table = {name: text for name, text in _EDGES.items() if name not in _libraries(plan)}
    table |= schemas(plan) | helpers.FIXED | helpers.fitted(plan)
    table |= calling_helpers(plan, "now.asked" in subject)
    used = with_helpers(f"{subject}\n{ending}", table)
    # What the graph is made of comes first, and the means of watching it come last.
    parts = [used.pop(name) for name in _BUILT_IN if name in used]
    parts += [text for text in used.values() if text.startswith("class ")]
    tools = [text for text in used.values() if text.startswith(("def ", "async ", "@"))]
    values = [text for text in used.values() if text not in (*parts, *tools)]
    fields = set(re.findall(r"\bnow\.(\w+)", "\n".join((subject, *used.values()))))
    if now := {name: value for name, value in _STARTING_VALUES.items() if name in fields}:
        values.insert(0, f"now = {called('SimpleNamespace', **now)}")
    watching = "\n".join((f"# {WATCHING}", "observed = []", *values))
    code = tidied("\n\n\n".join((*parts, subject, watching, *tools, _VERDICT, ending)))
    names = names_in(f"{_PRELUDE}\n{code}")
    sections = (
        header(plan, "#", _usage(plan)),
        _imports(_modules_by_name(_STANDARD), names),
        "\n".join(_prelude(plan, code)),
        _imports(_libraries(plan), names),
        "\n".join(
            f"# {meaning}\n{quoted_lines(name, [literal(line) for line in lines], INDENT)}"
            for name, meaning, lines in predictions(plan)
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


def _usage(plan: Plan) -> str:
    if plan.imports:
        return "Run it with Python 3.11 or later, from the folder in which the engine was tested."
    if plan.replay.target.name == "langgraph":
        return "Run it with Python 3.11 or later."
    return "This script is written for LangGraph: change its imports to those of your engine."


def _prelude(plan: Plan, code: str) -> Iterator[str]:
    yield _PRELUDE
    if not (code + "".join((*plan.faulty, *plan.expected))).isascii() or "\\u" in code:
        yield 'sys.stdout.reconfigure(errors="backslashreplace")'
    if plan.imports:
        file = PurePath((plan.replay.target_option or "").partition(".py")[0])
        yield f"sys.path[:0] = {literal(list(dict.fromkeys(('.', file.parent.as_posix()))))}"


def _subject(plan: Plan) -> Iterator[str]:
    parts = list(parts_of(plan.scenario.graph, plan.scenario.options.sync_calls))
    names, builders = identifiers(parts), []
    for part in parts:
        if isinstance(part, Function):
            yield FunctionWriter(plan, names, part).source()
        else:
            builders.append("\n".join(GraphWriter(plan, names, part).lines(_saver(plan))))
    building = "\n\n".join(builders)
    if not plan.watches("build"):
        yield from (building, main_function(plan))
        return
    built = indented([building, called("note", literal(BUILT))], INDENT)
    refused = ["print(error)", called("note", f'f"{REFUSED} {{type(error).__name__}}"')]
    lines = ("try:", *built, "except Exception as error:", *indented(refused, INDENT))
    yield "\n".join(("def main():", *indented(lines, INDENT)))


def _saver(plan: Plan) -> str | None:
    store = plan.scenario.store
    if store is None:
        return None
    if store.kind == "memory":
        return "Saver()" if helpers.needs_saver(plan) else "InMemorySaver()"
    name = "Saver" if helpers.needs_saver(plan) else "SqliteSaver"
    return f'{name}(sqlite3.connect(":memory:", check_same_thread=False))'


def _ending(plan: Plan) -> Iterator[str]:
    for probe in plan.watches("warnings"):
        yield "listener = logging.Handler(logging.WARNING)"
        yield f"listener.emit = lambda record: {note(probe)}"
        yield "logging.getLogger().addHandler(listener)"
    for chance in (probe.chance for probe in plan.probes if probe.chance is not None):
        yield f"random.random = lambda: {chance}  # Take the chance out of the jitter."
        yield "random.uniform = lambda low, high: low + (high - low) * random.random()"
    sync = plan.scenario.options.sync_calls or plan.watches("build")
    yield "main()" if sync else "asyncio.run(main())"
    yield "sys.exit(verdict())"


def _modules_by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: module for module, offered in table.items() for name in offered.split()}


def _libraries(plan: Plan) -> dict[str, str]:
    """By name, the module that has it. A file's word counts only for names that scripts use."""
    known = _modules_by_name(_LIBRARIES)
    if not plan.imports:
        return known
    others = {name: module for name, module in known.items() if not module.startswith("lang")}
    wanted = (*known, "write_state", "report_event")
    return others | {name: plan.imports[name] for name in wanted if name in plan.imports}


def _imports(modules: dict[str, str], names: set[str]) -> str:
    used = sorted((module, name) for name, module in modules.items() if name in names)
    lines = []
    for module, group in groupby(used, key=lambda pair: pair[0]):
        taken = [name for _, name in group]
        lines += [f"from {module} import {', '.join(taken)}"] if module else []
        lines += [] if module else [f"import {name}" for name in taken]
    return "\n".join(lines)
