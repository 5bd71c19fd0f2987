"""How a cause is told, with a remedy in the terms of LangGraph's pages on graph migrations."""

from dataclasses import replace

from ..judge.violation import Violation, described, shown
from .harm import Comparison
from .record import CHECK

ADVICE = "deployment-risk"
_DRAIN = "let the threads that are in flight finish before you ship"
_VERSION = (
    "record a version in the state when a thread starts, and keep older threads on the old "
    "steps with a conditional edge"
)

REMEDIES = {
    "node-gone": "A node must not be renamed or removed while an interrupted thread is about to "
    "enter it. Keep it under its old name, with its edges, beside the new one, and remove it "
    "once those threads have drained.",
    "breakpoint": "Keep the node under its old name for as long as such threads are used, or pause "
    "with interrupt() in place of interrupt_before.",
    "skipped": "A resumed thread never goes back to a node that was added before its checkpoint. "
    f"Let the later node catch up on what is missing. Or {_VERSION}. Or give "
    "the changed graph new thread ids.",
    "reordered": "A checkpoint holds only the node that comes next, and the new edges decide the "
    f"rest. Add the new order under new node names, and keep the old nodes for old threads. "
    f"Or {_DRAIN}.",
    "join-changed": "A join's progress is saved under the names of its sources, so a changed join "
    "starts from nothing. Keep the old add_edge([...], ...) and its nodes for old threads, and "
    f"give the new branches new names. Or {_DRAIN}.",
    "write-moved": "Give the write the same idempotency key in both versions, and keep it in both "
    "nodes until the threads that are in flight have drained.",
    "key-changed": "A node that did not finish runs again from its start, on the new code. Derive "
    f"the idempotency key as before for threads that began before the change, or {_DRAIN}.",
    "tasks-changed": "An entrypoint replays from its start, and finds the results of its tasks by "
    "name and position. Keep the old calls in their order and add new ones at the end, or "
    f"register the change as a new entrypoint, or {_DRAIN}.",
    "interrupts-changed": "Resume values are matched to a node's interrupt() calls by their "
    "position. Keep the old calls in their order, and put a new question last or in a new node.",
    "tool-changed": "Keep the tool under its old name and with its old arguments until the threads "
    "with a pending call have drained, and give new arguments a default.",
    "class-changed": "A checkpoint names each value's class by its module, and calls it with the "
    "saved fields. Keep the class importable from its old module, and give new fields a default.",
    "key-renamed": "A renamed state key loses its saved value. Add the new key beside the old one, "
    "read the old one where the new is missing, and remove it once old threads have drained.",
    "key-retyped": "Old checkpoints keep the old type. Add a new key for the new type, or let the "
    "nodes and the reducer accept both.",
    "key-missing": "Old checkpoints lack it. Make it NotRequired or give it a default, and read it "
    "with .get().",
    "unreadable": "Keep the checkpointer's serializer able to read what the old one wrote, and the "
    "saved classes importable.",
    "changed": "The latest graph runs on every thread, so its nodes must accept what the old ones "
    f"saved. Or {_VERSION}, or {_DRAIN}.",
}


def told(it: Comparison, cause: str, subject: str, summary: str, node: str = "") -> Violation:
    node, log = node or subject, it.trial.log
    place = next((a.place for a in (*it.new.log.attempts, *it.after) if a.node == node), "")
    is_node = any(a.node == node for view in (it.old, it.new) for a in view.log.attempts)
    marks = tuple(call.seq for call in log.calls if call.how == "drained" or call is log.calls[-1])
    return Violation(
        subject, node * is_node, place, summary, REMEDIES[cause], marks, CHECK, detail=f"/{cause}"
    )


def as_advice(violation: Violation) -> Violation:
    return replace(violation, check=ADVICE, is_advice=True)


def outcome(it: Comparison) -> str:
    """The harm that is plainest to see, as a sentence."""
    if it.error:
        return f"Each resume fails with {shown(it.error, 200)}."
    if it.repeated:
        return f"{it.repeated[0][0].endpoint} takes effect twice."
    if lost := [each for each in it.lost if each in it.lacking]:
        return f"The run ends normally, and {lost[0].endpoint} never happens."
    if it.lost:
        return f"{it.lost[0].endpoint} is sent with other content than either graph sends."
    return f"The run ends normally, but {described(it.divergences[0])}." if it.divergences else ""
