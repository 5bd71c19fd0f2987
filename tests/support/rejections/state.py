"""Histories that break the clauses on reducers, keys, schemas and return values."""

from dataclasses import replace

from judging import Rejection, change

from stepstorm.harness.model.calls import Call, Options
from stepstorm.harness.model.graph import Ask, Graph, MessageEdit, Node, Result, Sleep
from stepstorm.harness.model.history import Began, CallEnded, Ended, ErrorView, Stored, Streamed
from stepstorm.harness.model.scenario import Scenario, Store, Twin


def node(name, *keys, steps=(), **result):
    return Node(name=name, steps=steps, result=Result(keys=keys, **result))


def together(*nodes, **scenario):
    return Scenario(graph=Graph(nodes=nodes, entry=tuple(n.name for n in nodes)), **scenario)


def in_turn(first, second, narrow_io=False, state="typed-dict", **scenario):
    nodes = (first.model_copy(update={"next": (second.name,)}), second)
    graph = Graph(nodes=nodes, entry=(first.name,), narrow_io=narrow_io, state=state)
    return Scenario(graph=graph, **scenario)


def returns(**values):
    return change(CallEnded, {"values": lambda old: old | values}, nth=-1)


def reads(label, nth=0, **values):
    return change(Began, {"seen": lambda old: old | values}, nth, label=label)


def also_writes(label, **values):
    return change(Ended, {"writes": lambda old: old | values}, label=label)


def stores(token):
    return change(Stored, {"tokens": (token,)}, nth=-1, phase="applied")


def streams(chunk):
    return change(Streamed, {"chunk": chunk}, nth=-1)


def refuses(message):
    error = ErrorView(type="InvalidUpdateError", message=message)
    return change(CallEnded, {"how": "raised", "values": None, "error": error})


def twinned(scenario):
    return scenario.model_copy(update={"twin": Twin(options=Options(stagger=3), seed=1)})


def accepted(clause, form):
    edit = change(Ended, {"form": form, "writes": {}})
    return Rejection(clause, "accepted", together(node("a", form=form)), (edit,), LONE)


UNCODED = change(CallEnded, {"error": lambda old: replace(old, message="no", attributes={})})
LONE = together(node("a"))
PAIR = together(node("a", "tally"), node("b", "tally", steps=(Sleep(ms=10),)))
TWINNED = twinned(PAIR)
KEYED = together(node("a", "note", "echo"))
CLASH = together(node("a", "note"), node("b", "note"))
LOOSE = together(node("a", "loose"), node("b", "loose"))
PAUSED = in_turn(node("a", "scratch"), node("b", steps=(Ask(),)), store=Store(), heal=True)
WITH_CONTEXT = PAUSED.model_copy(update={"calls": (Call(context=True),)})
OPENING = (Call(messages=(MessageEdit(id="1"),)),)
REPLACED = together(node("a", messages=(MessageEdit(id="1"),)), calls=OPENING)
UNKNOWN_REMOVED = together(node("a", messages=(MessageEdit(id="2", form="remove"),)), calls=OPENING)
IDLE = Scenario(graph=Graph(nodes=(node("a"), node("idle", "tally")), entry=("a",)))


def narrowed(**options):
    return in_turn(node("b"), node("a", "private"), narrow_io=True, options=Options(**options))


def context_is(context, nth):
    return change(Began, {"claims": lambda old: replace(old, context=context)}, nth)


CASES = [
    Rejection("state.reducer", "lost", PAIR, (returns(log=["input#1", "a#2"]),)),
    Rejection("state.reducer", "extra", PAIR, (returns(tally={"tally=a#2": 2, "tally=b#3": 1}),)),
    Rejection("state.overwrite", "wrong-value", together(node("a", "note")), (returns(note="x"),)),
    Rejection(
        "state.fold-order",
        "order",
        PAIR,
        (change(CallEnded, {"values": lambda old: old | {"log": old["log"][::-1]}}),),
    ),
    Rejection(
        "state.concurrent",
        "accepted",
        CLASH,
        (also_writes("a", note="x"), also_writes("b", note="y")),
        PAIR,
    ),
    Rejection("state.concurrent", "wrong-error", CLASH, (UNCODED,)),
    Rejection("state.snapshot", "early-write", PAIR, (reads("b", log=["input#1", "a#2"]),)),
    Rejection("state.snapshot", "unequal", PAIR, (reads("b", note="x"),)),
    Rejection("state.deterministic", "order", TWINNED, (returns(log=["input#1", "b#3", "a#2"]),)),
    Rejection("state.deterministic", "content", TWINNED, (returns(tally={}),)),
    Rejection("state.deterministic", "content", twinned(KEYED), (returns(note="x"),)),
    Rejection("state.deterministic", "content", twinned(KEYED), (returns(echo=[]),)),
    Rejection("state.untracked-guard", "refused", LOOSE, (refuses("At key 'loose'"),)),
    Rejection("state.untracked-guard", "not-last", LOOSE, (returns(loose="loose=a#2"),)),
    Rejection(
        "state.untracked-guard",
        "accepted",
        together(node("a", "scratch"), node("b", "scratch")),
        (also_writes("a", scratch="x"), also_writes("b", scratch="y")),
        PAIR,
    ),
    Rejection("state.untracked-resume", "lost", PAUSED, (reads("b", scratch=None),)),
    Rejection("state.untracked-resume", "survived", PAUSED, (reads("b", 1, scratch="a#2"),)),
    Rejection("state.untracked-storage", "node", PAUSED, (stores("scratch=a#2"),)),
    Rejection(
        "state.untracked-storage",
        "input",
        together(node("a"), calls=(Call(keys=("loose",)),), store=Store()),
        (stores("loose=input#1"),),
    ),
    Rejection("state.messages", "wrong-list", REPLACED, (returns(messages=[]),)),
    Rejection("state.messages-unknown", "accepted", UNKNOWN_REMOVED, played=REPLACED),
    Rejection("context.not-saved", "stored", WITH_CONTEXT, (stores("context#2"),)),
    Rejection("context.not-saved", "stale", WITH_CONTEXT, (context_is("context#2", -1),)),
    Rejection("context.not-saved", "missing", WITH_CONTEXT, (context_is(None, 0),)),
    Rejection(
        "state.schema-kinds",
        "unreadable",
        in_turn(node("a", "note"), node("b"), state="dataclass"),
        (reads("b", note=None),),
    ),
    Rejection("state.schema-kinds", "unreadable", KEYED, (returns(echo=[]),)),
    Rejection(
        "state.validation",
        "accepted",
        in_turn(node("a", "mistyped"), node("b")),
        (also_writes("a", mistyped="x"), reads("b", mistyped="x")),
        in_turn(node("a"), node("b")),
    ),
    Rejection(
        "schema.input",
        "let-in",
        narrowed().model_copy(update={"calls": (Call(keys=("private",)),)}),
        (reads("b", private="private=input#1"),),
    ),
    Rejection("schema.output", "wrong-keys", narrowed(), (returns(private="private=a#3"),)),
    Rejection(
        "schema.private",
        "lost",
        in_turn(node("a", "private"), node("b"), narrow_io=True),
        (reads("b", private=None),),
    ),
    Rejection(
        "schema.values-leak", "hidden", narrowed(stream=("values",)), (streams({"log": ["a#3"]}),)
    ),
    Rejection(
        "schema.updates-leak",
        "shown",
        narrowed(stream=("updates",)),
        (streams({"a": {"log": ["a#3"], "private": "private=a#3"}}),),
    ),
    Rejection(
        "schema.output-keys",
        "shown",
        narrowed(stream=("values",), only_log=True),
        (streams({"private": "private=a#3"}),),
    ),
    accepted("return.array", "empty-list"),
    accepted("return.string", "empty-string"),
    accepted("return.scalar", "zero"),
    accepted("return.scalar", "false"),
    accepted("return.null", "none"),
    accepted("return.message", "message"),
    Rejection("return.string", "wrong-error", together(node("a", form="string")), (UNCODED,)),
    Rejection(
        "return.array", "commands-lost", together(node("a", form="commands")), (returns(log=[]),)
    ),
    Rejection(
        "return.unknown-key", "misapplied", together(node("a", "unknown")), (returns(unknown="x"),)
    ),
    Rejection(
        "return.unknown-key",
        "refused",
        together(node("a", "unknown")),
        (refuses("INVALID_GRAPH_NODE_RETURN_VALUE"),),
    ),
    Rejection("return.no-writes", "not-empty", IDLE, (returns(tally=None),)),
]
