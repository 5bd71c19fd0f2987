"""Put a JavaScript script together. It runs as a module and as CommonJS alike."""

from collections.abc import Iterator

from ..client import ClientWriter
from ..graphs import definitions
from ..layout import header, indented, names_in, tidied
from ..reproduction import Reproduction
from ..templates import needed, wraps_checkpointer
from ..wording import heading
from .helpers import helpers
from .spelling import JavaScript, with_semicolons

_LIBRARIES = {
    "@langchain/core/callbacks/dispatch": "dispatchCustomEvent",
    "@langchain/core/messages": "AIMessage RemoveMessage ToolMessage",
    "@langchain/core/tools": "tool",
    "@langchain/langgraph": (
        "Annotation Command END MemorySaver MessagesAnnotation MessagesValue ReducedValue "
        "RunControl START Send StateGraph StateSchema UntrackedValue entrypoint getConfig "
        "interrupt isGraphBubbleUp messagesStateReducer task"
    ),
    "@langchain/langgraph-checkpoint": "InMemoryCache",
    "@langchain/langgraph/prebuilt": "ToolNode",
    "@langchain/langgraph/zod": "withLangGraph",
    "zod": "z",
}
_TO_PORT = "This script is written for LangGraph JS: change its imports to those of your engine."
_NO_TRACING = (
    "for (const name in process.env) if (/^LANG.*_TRACING/.test(name)) delete process.env[name];"
)
# Node's own exit code for an error that nothing handles is 1, which would read as the bug.
_ENDING = """\
const fail = (e) => (console.error(e), process.exit(e?.code === "ERR_ASSERTION" ? 1 : 2));
process.on("uncaughtException", fail).on("unhandledRejection", console.error);
main().then(() => process.exit(0), fail);
"""


def js_script(repro: Reproduction) -> str:
    lang = JavaScript(repro)
    checkpointer = "saver" if wraps_checkpointer(repro) else "new MemorySaver()"
    functions, graphs = definitions(lang, checkpointer if repro.scenario.store else None)
    statements = "\n".join(_statements(lang, graphs))
    variables = "\n".join(text for _, text in lang.variables.values() if text)
    variables, *subject = map(with_semicolons, (variables, *functions, statements))
    used = needed("\n".join((variables, *subject)), helpers(lang) | lang.schemas()).values()
    blocks = [text for text in used if text.startswith(("function", "async", "//"))]
    first = [*(text for text in used if text not in blocks), variables]
    imports = _imports(names_in("\n".join((*first, *blocks, *subject))))
    opening = "\n".join(filter(None, (*imports, *first)))
    inside = indented(["\n\n".join((opening, *blocks, *subject))], lang.INDENT)
    main = tidied(f"async function main() {{\n{inside}\n}}", lang.INDENT)
    usage = [] if repro.replay.target.name == "langgraph-js" else [_TO_PORT]
    return f"{header((*heading(lang), *usage), '//')}\n{_NO_TRACING}\n\n{main}\n\n{_ENDING}"


def _statements(lang: JavaScript, graphs: list[str]) -> Iterator[str]:
    repro = lang.repro
    if repro.watches("build"):
        yield f"async function build() {{\n{indented(graphs, lang.INDENT)}\n}}"
        yield "const result = await build().catch(caught)"
        yield lang.say("assert", test="!result?.error" if repro.faulty[0] else "result?.error")
        return
    yield from graphs
    for chance in (note.chance for note in repro.notes if note.chance is not None):
        yield f"Math.random = () => {chance}"
    for note in repro.watches("warnings"):  # The engine warns through console.log.
        yield f"console.log = (line) => {lang.list_for(note)}.push(line)"
    yield from filter(None, ClientWriter(lang).lines())


def _imports(names: set[str]) -> Iterator[str]:
    yield 'const assert = await import("node:assert");'
    for module, offered in _LIBRARIES.items():
        if used := [name for name in offered.split() if name in names]:
            line = f'const {{ {", ".join(used)} }} = await import("{module}");'
            yield line if len(line) < 98 else line.replace(" = ", " =\n  ")
