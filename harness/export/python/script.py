"""Put a Python script together."""

import re
from collections.abc import Iterator

from ..layout import header, indented, names_in, quoted_lines, tidied, with_helpers
from ..outline import Function, identifiers, parts_of
from ..plan import Plan
from ..probes import BUILT, REFUSED
from . import helpers
from .client import main_function
from .functions import FunctionWriter
from .graphs import GraphWriter, schemas
from .spelling import INDENT, called, literal, note

_STANDARD = {
    "": "asyncio itertools json logging operator os re sqlite3 sys threading time traceback uuid",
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
    for title, lines in (("expected", EXPECTED), ("observed", observed)):
        print(f"{title}:", *(lines or ["nothing"]), sep="\\n  ")
    shows = sorted(observed) == sorted(FAULTY)
    print("The bug shows." if shows else "The bug does not show.", flush=True)
    return 1 if shows else 0"""


def python_script(plan: Plan) -> str:
    subject = [*_graph(plan), *([] if plan.watches("build") else [main_function(plan)])]
    ending = [_VERDICT, "\n".join(_ending(plan))]
    classes = schemas(plan)
    table = helpers.FIXED | helpers.fitted(plan) | {"give_up": helpers.give_up(plan)} | classes
    used = with_helpers("\n".join((*subject, *ending)), table)
    values = [text for text in used if not text.startswith(("def ", "async ", "class ", "@"))]
    # What the graph is built from comes before it, and the client's tools come after.
    early = with_helpers("\n".join(subject[:-1] if len(subject) > 1 else subject), table)
    before = [text for text in used if text in early and text not in values]
    after = [text for text in used if text not in early and text not in values]
    if plan.watches("build"):
        before, after = before + after, []
    body = "\n\n\n".join((*before, *subject, *after, *ending))
    fields = set(re.findall(r"\bnow\.(\w+)", body))
    now = called("SimpleNamespace", **{k: v for k, v in _STARTING_VALUES.items() if k in fields})
    code = tidied("\n".join(("observed = []", f"now = {now}", *values)) + f"\n\n\n{body}\n")
    names = names_in(f"{_PRELUDE}\n{code}")
    for name, lines in (("FAULTY", plan.faulty), ("EXPECTED", plan.expected)):
        code = f"{quoted_lines(name, [literal(line) for line in lines], INDENT)}\n{code}"
    top = header(plan, "#", "Run it with Python 3.11 or later.")
    return "\n\n".join(
        (top, _imports(_STANDARD, names), _PRELUDE, _imports(_LIBRARIES, names), code)
    )


def _graph(plan: Plan) -> Iterator[str]:
    parts = list(parts_of(plan.scenario.graph, plan.scenario.options.sync_calls))
    names, builders = identifiers(parts), []
    for part in parts:
        if isinstance(part, Function):
            yield FunctionWriter(plan, names, part).source()
        else:
            builders.append("\n".join(GraphWriter(plan, names, part).lines(_saver(plan))))
    building = "\n\n".join(builders)
    for probe in plan.watches("build"):
        built = indented([building, note(probe, literal(BUILT))], INDENT)
        refused = indented(["print(repr(error))", note(probe, literal(REFUSED))], INDENT)
        building = "\n".join(("try:", *built, "except Exception as error:", *refused))
    yield building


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
    if not plan.watches("build"):
        yield "main()" if plan.scenario.options.sync_calls else "asyncio.run(main())"
    yield "sys.exit(verdict())"


def _imports(table: dict[str, str], names: set[str]) -> str:
    lines = []
    for module, offered in table.items():
        used = [name for name in offered.split() if name in names]
        if not module:
            lines += [f"import {name}" for name in used]
        elif used:
            lines.append(f"from {module} import {', '.join(used)}")
    return "\n".join(lines)
