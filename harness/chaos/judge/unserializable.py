"""unserializable: values that the checkpointer cannot save, or that come back changed."""

from collections.abc import Iterator

from ...report.words import clipped
from ..log import Log, Unsaved
from ..values import grouped, path_text
from .views import View
from .violation import Violation, described, shown

_SUBJECTS = {"send": "Send({})", "interrupt": "{}/interrupt", "result": "{}/result"}
_WHERE = {
    "state": "{node} writes {kind} to {path}",
    "input": "The input holds {kind} at {path}",
    "send": "{node} puts {kind} into {path}",
    "interrupt": "{node} passes {kind} to interrupt() in {path}",
    "result": "{node} returns {kind} in {path}",
}
_ROOTS = {"send": "Send({}).arg", "interrupt": "value", "result": "result"}
_CONTEXT = "Pass a client or a connection in the runtime context (context_schema)"
_IF_REFUSED = {
    "state": f"Keep plain data in the state, such as an id or a dict. {_CONTEXT}, or annotate a "
    "key that need not outlive the run with UntrackedValue.",
    "input": f"Give plain data as input. {_CONTEXT}.",
    "send": f"Send plain data, such as an id or a dict. {_CONTEXT}.",
    "interrupt": "Give interrupt() a JSON-serializable value.",
    "result": "Return JSON-serializable data from each task and entrypoint.",
}
_IF_CHANGED = (
    "Save plain data (dicts, lists, text and numbers), and build the object from it where it is "
    "read. A dataclass or a pydantic model comes back whole only if it is defined at module level, "
    "is in any allowed_msgpack_modules, and keeps its data in public fields that are declared with "
    "their exact classes."
)
_LONGEST_PATH = 120


def is_refused(log: Log) -> bool:
    return any(it.severity == "refused" for it in log.unsaved)


def explains(log: Log) -> bool:
    """Is it why the run fails or differs?"""
    return bool(log.harmed_by) or is_refused(log)


def unsaved_values(view: View) -> Iterator[Violation]:
    log = view.log
    for subject, alike in grouped((_subject(it), it) for it in log.unsaved).items():
        refused, lost, notable = (
            [it for it in alike if it.severity == severity]
            for severity in ("refused", "lost", "notable")
        )
        if refused:
            harm = "With a checkpointer, the run fails."
            yield _violation(subject, refused, harm, _IF_REFUSED[refused[0].source])
        elif alike[0].name in log.harmed_by:
            yield _violation(subject, lost or notable or alike, _harm(view), _IF_CHANGED)
        elif lost:
            yield _violation(subject, lost, "That data is lost.", _IF_CHANGED)
        elif notable:
            harm = "A resume, a later turn and get_state all see it so."
            found = _violation(subject, notable, harm, _IF_CHANGED)
            yield found.as_advice(found.summary, found.remedy)


def _subject(it: Unsaved) -> str:
    return _SUBJECTS.get(it.source, "{}").format(it.name)


def _violation(subject: str, alike: list[Unsaved], harm: str, remedy: str) -> Violation:
    first = alike[0]
    attempt = first.attempt
    root = _ROOTS.get(first.source, "{}").format(first.name)
    path = clipped(path_text((root, *first.path)), _LONGEST_PATH)
    is_refusal = first.severity == "refused"
    node = attempt.node if attempt else ""
    told = _WHERE[first.source if attempt or first.source != "state" else "input"]
    told = told.format(node=node or "The graph", kind=first.kind, path=path)
    return Violation(
        subject,
        node,
        attempt.place if attempt else "",
        f"{told}, which {first.outcome}. {harm}",
        remedy,
        (attempt.ended_seq,) if attempt else (),
        detail="" if is_refusal else "/changed",
        parts=frozenset(it.kind for it in alike),
    )


def _harm(view: View) -> str:
    failed = [it for it in (view.log, *view.log.later) if not it.finished]
    if failed:
        return f"The thread then fails with {shown(failed[-1].calls[-1].detail, 200)}."
    result = next(map(described, view.differences), "other writes were sent")
    return f"A resumed run then ends differently: {result}."
