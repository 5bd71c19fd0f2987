"""Put a JavaScript script together. It runs as a module and as CommonJS alike."""

import re
from collections.abc import Iterator

from ..layout import WATCHING, header, names_in, predictions, quoted_lines, tidied, with_helpers
from ..outline import Function, identifiers, parts_of
from ..plan import Plan
from ..probes import BUILT, REFUSED
from . import helpers
from .client import client_statements
from .functions import FunctionWriter, block
from .graphs import GraphWriter, schemas
from .spelling import INDENT, fields, literal, note

_LIBRARIES = {
    "@langchain/core/callbacks/dispatch": "dispatchCustomEvent",
    "@langchain/core/messages": "AIMessage RemoveMessage ToolMessage",
    "@langchain/core/tools": "tool",
    "@langchain/langgraph": (
        "Annotation Command END MemorySaver MessagesValue ReducedValue RunControl START Send "
        "StateGraph StateSchema UntrackedValue entrypoint getConfig interrupt isGraphBubbleUp "
        "messagesStateReducer task"
    ),
    "@langchain/langgraph-checkpoint": "InMemoryCache",
    "@langchain/langgraph/prebuilt": "ToolNode",
    "@langchain/langgraph/zod": "withLangGraph",
    "zod": "z",
}
_USAGE = "Run it with Node 20 or later, from a file beside node_modules."
_TO_PORT = "This script is written for LangGraph JS: change its imports to those of your engine."
_STARTING_VALUES = {"call": "0", "moments": "[]"}
_ENDING = """\
function finish() {
  for (const [title, lines] of [["expected", EXPECTED], ["observed", observed]]) {
    console.log([`${title}:`, ...(lines.length ? lines : ["nothing"])].join("\\n  "));
  }
  const saw = (lines) => JSON.stringify(observed.toSorted()) === JSON.stringify(lines.toSorted());
  const caveat = saw(EXPECTED) ? "" : " as recorded: compare the notes";
  console.log(saw(FAULTY) ? "The bug shows." : `The bug does not show${caveat}.`);
  process.exit(saw(FAULTY) ? 1 : 0);
}

function broke(error) {
  console.error(error);
  process.exit(2);
}

process.env.LANGSMITH_TRACING = process.env.LANGSMITH_TRACING_V2 = "false";
process.env.LANGCHAIN_TRACING = process.env.LANGCHAIN_TRACING_V2 = "false";
process.on("uncaughtException", broke);
process.on("unhandledRejection", (error) => console.log(`unhandled rejection: ${error}`));
main().then(finish, broke);
"""


def js_script(plan: Plan) -> str:
    subject = list(_subject(plan))
    fitted = helpers.fitted(plan, any("now.asked" in part for part in subject))
    table = helpers.FIXED | fitted | {"outcomeOf": helpers.outcome_of(plan)}
    used = with_helpers("\n".join(subject), table | schemas(plan)).values()
    # Functions are hoisted, so they can wait until after the part that matters.
    after = [text for text in used if text.startswith(("function", "async", "//"))]
    watching = f"// {WATCHING}"
    body = "\n\n".join((*(text for text in used if text not in after), *subject, watching, *after))
    mentioned = set(re.findall(r"\bnow\.(\w+)", body))
    now = fields(**{name: value for name, value in _STARTING_VALUES.items() if name in mentioned})
    main = block("async function main()", [*_imports(names_in(body)), "", body])
    constants = [
        f"// {meaning}\nconst {quoted_lines(name, [_in_js(plan, line) for line in lines], INDENT)};"
        for name, meaning, lines in predictions(plan)
    ]
    constants += ["const observed = [];", f"const now = {now};"]
    top = header(plan, "//", _USAGE if plan.replay.target.name == "langgraph-js" else _TO_PORT)
    return "\n\n".join((top, "\n".join(constants), tidied("\n".join(main)), _ENDING))


def _in_js(plan: Plan, line: str) -> str:
    """What is expected comes from a Python engine, where a failing store raises another class."""
    is_ours = line in plan.faulty or not plan.cuts("store-error", "store-outage")
    return literal(line if is_ours else line.replace("raised ConnectionError", "raised Error"))


def _subject(plan: Plan) -> Iterator[str]:
    parts = list(parts_of(plan.scenario.graph, sync=False))
    names, builders = identifiers(parts), []
    saver_class = "Saver" if helpers.needs_saver(plan) else "MemorySaver"
    saver = f"new {saver_class}()" if plan.scenario.store else None
    for part in parts:
        if isinstance(part, Function):
            yield FunctionWriter(plan, names, part).source()
        else:
            statements = GraphWriter(plan, names, part).statements(saver)
            builders.append("\n".join(f"{statement};" for statement in statements))
    for probe in plan.watches("build"):
        built = block("try", [*builders, f"{note(probe, literal(BUILT))};"], "")
        refused = ["console.log(String(error));", f"note(`{REFUSED} ${{error.name}}`);"]
        yield "\n".join((*built, *block("} catch (error)", refused)))
        return
    yield from builders
    for chance in (probe.chance for probe in plan.probes if probe.chance is not None):
        yield f"Math.random = () => {chance}; // Take the chance out of the jitter."
    for probe in plan.watches("warnings"):
        yield f"const print = console.log;\nconsole.log = (line) => {_listener(note(probe))};"
    yield "\n".join(f"{statement};" for statement in client_statements(plan))
    if plan.watches("warnings"):
        yield "console.log = print;"


def _listener(noting: str) -> str:
    """The engine warns through console.log, as the script's own lines do."""
    return f'line.startsWith("call ") ? print(line) : {noting}'


def _imports(names: set[str]) -> Iterator[str]:
    for module, offered in _LIBRARIES.items():
        if used := [name for name in offered.split() if name in names]:
            line = f"const {{ {', '.join(used)} }} = await import({literal(module)});"
            yield line if len(line) < 98 else line.replace(" = ", f" =\n{INDENT}")
