"""Put a JavaScript script together. It runs as a module and as CommonJS alike."""

import re
from collections.abc import Iterator

from ..client import ClientWriter
from ..graphs import definitions
from ..layout import WATCHING, header, indented, names_in, predictions, quoted_lines, tidied
from ..notes import BUILT, REFUSED
from ..reproduction import Reproduction
from ..templates import needed, wraps_checkpointer
from .helpers import helpers
from .spelling import JavaScript, with_semicolons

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


def js_script(repro: Reproduction) -> str:
    lang = JavaScript(repro)
    subject = list(_subject(lang))
    code = "\n".join(subject)
    used = needed(code, helpers(lang, "now.asked" in code) | lang.schemas()).values()
    # Functions are hoisted, so they can wait until after the part that matters.
    after = [text for text in used if text.startswith(("function", "async", "//"))]
    watching = f"// {WATCHING}"
    body = "\n\n".join((*(text for text in used if text not in after), *subject, watching, *after))
    mentioned = set(re.findall(r"\bnow\.(\w+)", body))
    now = lang.record({name: v for name, v in _STARTING_VALUES.items() if name in mentioned})
    inside = indented([*_imports(names_in(body)), f"\n{body}"], lang.INDENT)
    main = tidied(f"async function main() {{\n{inside}\n}}")
    constants = [
        f"// {meaning}\nconst {quoted_lines(name, [_in_js(lang, line) for line in lines], '  ')};"
        for name, meaning, lines in predictions(repro)
    ]
    constants += ["const observed = [];", f"const now = {now};"]
    top = header(repro, "//", _USAGE if repro.replay.target.name == "langgraph-js" else _TO_PORT)
    return "\n\n".join((top, "\n".join(constants), main, _ENDING))


def _in_js(lang: JavaScript, line: str) -> str:
    """What is expected comes from a Python engine, whose failed write raises another class."""
    is_ours = line in lang.repro.faulty or not lang.repro.has_fault("store-error", "store-outage")
    return lang.literal(line if is_ours else line.replace("raised ConnectionError", "raised Error"))


def _subject(lang: JavaScript) -> Iterator[str]:
    repro = lang.repro
    checkpointer = "new Saver()" if wraps_checkpointer(repro) else "new MemorySaver()"
    functions, graphs = definitions(lang, checkpointer if repro.scenario.store else None)
    yield from map(with_semicolons, functions)
    if repro.watches("build"):
        built = indented([*graphs, f'note("{BUILT}")'], lang.INDENT)
        refused = f"  console.log(String(error))\n  note(`{REFUSED} ${{error.name}}`)"
        yield with_semicolons(f"try {{\n{built}\n}} catch (error) {{\n{refused}\n}}")
        return
    yield from map(with_semicolons, graphs)
    for chance in (note.chance for note in repro.notes if note.chance is not None):
        yield f"Math.random = () => {chance}; // Take the chance out of the jitter."
    for note in repro.watches("warnings"):
        # The engine warns through console.log, as the script's own lines do.
        listener = f'line.startsWith("call ") ? print(line) : {lang.note(note)}'
        yield f"const print = console.log;\nconsole.log = (line) => {listener};"
    yield with_semicolons("\n".join(ClientWriter(lang).lines()))
    if repro.watches("warnings"):
        yield "console.log = print;"


def _imports(names: set[str]) -> Iterator[str]:
    for module, offered in _LIBRARIES.items():
        if used := [name for name in offered.split() if name in names]:
            line = f'const {{ {", ".join(used)} }} = await import("{module}");'
            yield line if len(line) < 98 else line.replace(" = ", " =\n  ")
