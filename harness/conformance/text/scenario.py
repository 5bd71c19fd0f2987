"""A scenario in a few readable lines. A field with no wording of its own reads `name=value`."""

from collections.abc import Iterator

from ...model import graph as g
from ...model.calls import Anchor, Call, Cut
from ...model.policies import ErrorSpec
from ...model.record import Record
from ...model.scenario import Scenario
from ...report.blocks import Row
from ...report.words import duration, joined, ordinal, plural, quoted

_POLICIES = ("retry", "timeout", "cache")
_CLIENT_ERRORS = {
    "dropped": "dropped connection",
    "timed-out": "client timeout",
    "quota": "quota error",
}


def scenario_rows(scenario: Scenario) -> Iterator[Row]:
    for label, part in g.labelled(scenario.graph, as_run=False):
        yield from _graph_rows(part, label) if isinstance(part, g.Graph) else [(label, _does(part))]
    if store := scenario.store:
        yield "checkpointer", joined((store.kind, _settings(store, "kind")))
    seed = scenario.seed and f"seed={scenario.seed}"
    if options := joined((_settings(scenario.options), seed)):
        yield "options", options
    calls = [*map(_call, scenario.calls), scenario.heal and "resume until the run ends"]
    yield "client", joined(calls, "; then ")
    if twin := scenario.twin:
        changes = (
            _settings(twin.options) or (scenario.options != twin.options and "default options"),
            twin.seed != scenario.seed and f"seed={twin.seed}",
            twin.calm and "no faults or checkpointer latency",
        )
        yield "compare", joined(("with a second run", joined(changes)), ": ")


def _graph_rows(graph: g.Graph, prefix: str) -> Iterator[Row]:
    shape = _settings(graph, "nodes", "entry", "entry_router", "joins", "defaults")
    yield f"{prefix}graph", joined((*_edges(graph), shape), "; ")
    defaults = graph.defaults
    if said := joined((_policies(defaults), _settings(defaults, *_POLICIES, "handler"))):
        yield f"{prefix}defaults", said


def _edges(graph: g.Graph) -> list[str]:
    """Edges that follow on from one another read as one chain."""
    links = [("START", graph.entry), *((node.name, node.next) for node in graph.nodes)]
    chains: list[list[str]] = []
    for source, ends in links:
        if ends and chains and chains[-1][-1] == source:
            chains[-1].append(_names(ends))
        elif ends:
            chains.append([source, _names(ends)])
    joins = (f"{' & '.join(join.sources)} -> {join.target}" for join in graph.joins)
    return [*(" -> ".join(chain) for chain in chains), *joins]


def _names(names: tuple[str, ...]) -> str:
    return ", ".join("END" if name == g.END else name for name in names)


def _does(script: g.Script) -> str:
    if isinstance(script, g.Router):
        ending = f"go to {_routes(script.routes)}"
    else:
        ending = _result(script.result) if isinstance(script, g.Body) else "return"
    last = script.steps[-1] if script.steps else None
    dead_end = isinstance(last, g.Fail | g.Hang) and not last.skip and last.times is None
    text = joined((*map(_step, script.steps), not dead_end and ending))
    told = ("name", "steps", "result", "routes", "next", "router", "handler", *_POLICIES)
    asides = joined((_policies(script), _settings(script, *told)))
    return f"{text}  [{asides}]" if asides else text


def _step(step: g.Step) -> str:
    if not isinstance(step, g.Passing) or (not step.skip and step.times is None):
        return _deed(step)
    first, last = step.skip + 1, step.skip + (step.times or 0)
    if step.times is None:
        return f"{_deed(step)} (from pass {first} on)"
    return f"{_deed(step)} ({f'pass {first} only' if first == last else f'passes {first}-{last}'})"


def _deed(step: g.Step) -> str:
    match step:
        case g.Sleep() | g.Block():
            return f"{step.do} {duration(step.ms)}"
        case g.Fail():
            return f"raise {error_words(step.error)}"
        case g.Signal():
            return f"signal by {step.kind}"
        case g.Ask():
            return f"interrupt({quoted(step.text) if step.text else ''})"
        case g.Spawn():
            return f"await {plural(len(step.tasks), 'task')}{' and catch' if step.catch else ''}"
        case g.Nest():
            return "invoke a subgraph"
        case g.UseTools():
            return f"call {plural(len(step.tools), 'tool')}"
        case _:
            return _applied(step.do, _settings(step, "do", "skip", "times"))


def error_words(error: ErrorSpec) -> str:
    if error.type == "http":
        name = f"{error.client} HTTP {error.status}"
        said: tuple[str, ...] = ("client", "status")
    elif error.type in _CLIENT_ERRORS:
        name, said = f"{error.client} {_CLIENT_ERRORS[error.type]}", ("client",)
    else:
        name, said = error.type, ()
    message = error.message and quoted(error.message)
    details = joined((message, _settings(error, "type", "message", "cause", *said)))
    return joined((_applied(name, details), error.cause and error_words(error.cause)), " from ")


def _result(result: g.Result) -> str:
    form = "" if result.form == "update" else f" {result.form}"
    returned = _applied(f"return{form}", _settings(result, "form", "goto"), " ")
    return f"{returned} and go to {_routes(result.goto)}" if result.goto else returned


def _routes(routes: tuple[g.Route, ...]) -> str:
    return joined(map(_route, routes), ", else ") or "nothing"


def _route(route: g.Route) -> str:
    sends = (f"Send({joined((send.node, _settings(send, 'node')))})" for send in route.sends)
    ends = joined((_names(route.to), *sends)) or "nothing"
    return f"{ends} for {plural(route.laps, 'lap')}" if route.laps else ends


def _policies(owner: Record) -> str:
    policies = ((name, getattr(owner, name, None)) for name in _POLICIES)
    return joined(_applied(name, _settings(policy)) for name, policy in policies if policy)


def _call(call: Call) -> str:
    action = _applied(call.action, _settings(call, "action", "cut"))
    return joined((action, call.cut and _cut(call.cut)))


def _cut(cut: Cut) -> str:
    return f"{_applied(cut.kind, _settings(cut, 'kind', 'at'))} {_moment(cut.at)}"


def _moment(at: Anchor) -> str:
    again = f" for the {ordinal(at.nth)} time" if at.nth > 1 else ""
    event = f"{at.label} {at.edge}s{again}" if at.label else "the call begins"
    delay = duration(at.delay_ms) if at.delay_ms else ""
    if not at.saves:
        return f"{delay} after {event}" if delay else f"as {event}"
    side = "before" if at.saves % 2 and not delay else "after"
    nth = ordinal((at.saves + 1) // 2)
    return f"{delay or 'just'} {side} the {nth} checkpointer write once {event}"


def _applied(name: str, arguments: str, gap: str = "") -> str:
    return f"{name}{gap}({arguments})" if arguments else name


def _settings(record: Record, *skipped: str) -> str:
    names = (name for name in record.model_dump(exclude_defaults=True) if name not in skipped)
    return joined(_setting(name, getattr(record, name)) for name in names)


def _setting(name: str, value: object) -> str:
    if value is True:
        return name
    if isinstance(value, Record):
        return _applied(name, _settings(value))
    if name.endswith("_ms"):
        times = value if isinstance(value, tuple) else (value,)
        return f"{name.removesuffix('_ms')}={'/'.join(map(duration, times))}"
    return f"{name}={_value(value)}"


def _value(value: object) -> str:
    if isinstance(value, Record):
        return f"({_settings(value)})"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and value.replace("-", "").isidentifier():
        return value
    return quoted(value)
