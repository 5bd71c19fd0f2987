"""Names the change that harmed a deployed thread. The first explanation that fits is the cause."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from ...report.words import clipped, listed
from ..endpoints import key_of
from ..judge.violation import Violation, shown
from ..log import Log
from ..values import path_text
from .harm import Comparison, done_in, effects_under, keys_written, node_of, questions_of
from .insertions import Probe, inserted
from .keys import suspects
from .remedies import as_advice, outcome, told

_FEW = 3


def violations(it: Comparison, probe: Probe) -> list[Violation]:
    found = [
        *_unreadable(it),
        *_gone(it),
        *_held_at_a_breakpoint(it),
        *_misdelivered(it),
        *_refused_calls(it),
        *_bypassed(it),
        *inserted(it, probe),
        *_repeats(it),
        *_in_the_state(it),
    ]
    return [each for each in found if not each.is_advice][:1] or found[:1]


def _unreadable(it: Comparison) -> Iterator[Violation]:
    if it.error and it.record.loaded is None:
        summary = f"The new graph cannot load the saved state. {outcome(it)}"
        yield told(it, "unreadable", "checkpoint", summary)


def _gone(it: Comparison) -> Iterator[Violation]:
    old, new = it.outlines["old"].nodes, it.outlines["new"].nodes
    ran = {each.node for each in (*it.after, *it.new.log.attempts)}
    for node in it.record.waiting:
        if node in new or node in ran or (node not in old and not old):
            continue
        left = done_in(it.old.log) - done_in(it.trial.log)
        due = [each for each in left if each in done_in(it.new.log)]
        due = [each for each in due if all(a.node != each for a in it.after)]
        differing = {change.path[0] for change in it.differences}
        ahead = takewhile(it.missing.__contains__, reversed(done_in(it.new.log)))
        undone = [*ahead] or [
            each
            for each in it.missing
            if keys_written(it.new.log, [each]) & differing
            or {*effects_under(it.new, each)} & {*it.lacking}
        ]
        if due or undone or outcome(it):
            skipped = list(dict.fromkeys([*it.missing, *due])) or [node]
            summary = (
                f"A thread that waits at {node} finds no node of that name in the new graph, "
                f"and skips {listed(skipped, 'and', _FEW)}. "
                f"{outcome(it) or 'The run ends normally.'}"
            )
            yield told(it, "node-gone", node, summary)


def _held_at_a_breakpoint(it: Comparison) -> Iterator[Violation]:
    """LangGraph takes the saved channel of a node that is gone for news, at each resume."""
    passed = {node for turn in it.trial.log.turns for node in done_in(turn)}
    gone = passed & it.outlines["old"].nodes - it.outlines["new"].nodes
    if gone and it.error and it.trial.log.calls[-1].detail == "at a breakpoint":
        summary = (
            f"A thread that has passed {min(gone)}, which the new graph lacks, never gets past the "
            "new graph's breakpoint: each resume pauses there again."
        )
        yield told(it, "breakpoint", min(gone), summary)


def _misdelivered(it: Comparison) -> Iterator[Violation]:
    asked = it.record.asked
    before = {asked[a.seq] for a in it.trial.log.attempts if a.seq in asked and it.is_before(a)}
    olds, news = (questions_of(view.log) for view in (it.old, it.new))
    for (node, task), own in questions_of(it.trial.log).items():
        if not any(a.task == task for a in it.after):
            continue
        old, new = (
            next((some for (name, _), some in asks.items() if name == node), [])
            for asks in (olds, news)
        )
        for was, now in zip([each for each in own if each in before], new, strict=False):
            if was != now and was in old and (was in new or now in old):
                summary = (
                    f"The answer that {node} was given to {clipped(was, 80)} is taken by the new "
                    f"graph as the answer to {clipped(now, 80)}. {outcome(it)}"
                )
                yield told(it, "interrupts-changed", node, summary.strip())


def _refused_calls(it: Comparison) -> Iterator[Violation]:
    usual = _failed_tools(it.old.state) | _failed_tools(it.new.state)
    ended = {name for name, error in it.old.log.tool_ends if not error}
    for name, error in _failed_tools(it.trial.state).items():
        if name in ended and name not in usual:
            is_lost = bool({*it.lost} & {*it.lacking}) or bool(it.error)
            summary = (
                f"A call of the tool {name} that is pending is not carried out by the new graph, "
                f"which answers {shown(error, 120)}. "
                f"{outcome(it) if is_lost else 'Only the model can make up for it.'}"
            )
            found = told(it, "tool-changed", name, summary, it.after[0].node)
            yield found if is_lost else as_advice(found)


def _failed_tools(state: object) -> dict[str, object]:
    lists = state.values() if isinstance(state, dict) else [state]
    messages = (each for own in lists if isinstance(own, list) for each in own)
    answers = (it for it in messages if isinstance(it, dict) and it.get("type") == "tool")
    return {it.get("name", ""): it["content"] for it in answers if it.get("status") == "error"}


def _bypassed(it: Comparison) -> Iterator[Violation]:
    """Steps that both graphs take, and that the thread skips or takes twice."""
    old, new, own = (done_in(view.log) for view in (it.old, it.new, it.trial))
    skipped = [node for node in it.missing if node in old]
    for node in skipped:
        joins = [it.outlines[side].joins.get(node) for side in ("old", "new")]
        if joins[0] != joins[1] and not it.error:
            sources = listed(sorted({name for each in joins[1] or () for name in each}), "and")
            waits = f"now waits for {sources}" if sources else "is no longer a join"
            summary = f"{node} {waits}, and never runs for a thread that was on its way there."
            yield told(it, "join-changed", node, f"{summary} {outcome(it)}".strip())
    twice = [node for node in own - (old | new) if node in old and node in new]
    first, second = ([node for node in one if node in old and node in new] for one in (old, new))
    if (moved := [a for a, b in zip(first, second, strict=True) if a != b]) and outcome(it):
        for node in (each for each in (*skipped, *twice) if each in moved):
            if node in it.outlines["new"].nodes:
                summary = (
                    f"{listed(moved, 'and', _FEW)} changed places, so a thread that is between "
                    f"them {'skips' if node in skipped else 'repeats'} {node}. {outcome(it)}"
                )
                yield told(it, "reordered", min(moved), summary, node)


def _repeats(it: Comparison) -> Iterator[Violation]:
    for effect, first in it.repeated:
        sent, earlier, name = effect.exchange, first.exchange, effect.endpoint
        if not (sent and earlier):
            summary = f"The ledger gets {shown(effect.content)} from both graphs."
            yield told(it, "write-moved", name, summary)
            continue
        node, was = sent.attempt.node, earlier.attempt.node
        is_task = sent.attempt.parent and node not in it.outlines["new"].nodes
        twice = f"{name} takes effect twice"
        if is_task and earlier.attempt.how == "returned":
            assert sent.attempt.parent
            caller = sent.attempt.parent.node
            summary = f"The tasks of {caller} changed, so {node} finds no saved result. {twice}."
            found = told(it, "tasks-changed", caller, summary, node)
        elif node != was:
            summary = f"{twice}: in the old graph's {was}, and again in the new graph's {node}."
            found = told(it, "write-moved", name, summary, node)
        elif earlier.attempt.how != "returned" and key_of(earlier.request):
            summary = f"{twice}: {node} runs again, and sends another idempotency key than before."
            found = told(it, "key-changed", node, summary)
        else:
            continue  # The state has led it there.
        yield replace(found, marks=(earlier.seq, sent.seq), place=sent.place)


def _tools_called(log: Log) -> list[str]:
    return sorted(use.name for each in log.choices.rounds for use in each)


def _in_the_state(it: Comparison) -> Iterator[Violation]:
    lost, divergences = it.lost, it.divergences
    skipped = [node for node in it.missing if node in done_in(it.old.log) and not it.error]
    if _tools_called(it.trial.log) != _tools_called(it.new.log):  # That is the model's decision.
        lost = [each for each in lost if not (each.exchange and each.exchange.tool.id)]
        skipped, divergences = [], [each for each in divergences if each.path[0] in it.renamed]
    found = suspects(it)
    changed = {each.path[0] for each in it.differences}
    emptied = [each for each in found if each.is_lost and each.path[0] in changed]
    if not (it.error or it.repeated or lost or divergences or skipped or emptied):
        return
    harm = f"The thread skips {listed(skipped, 'and', _FEW)}. " if skipped else ""
    harm = f"{harm}{outcome(it)}".strip() or "The run ends normally."
    failed = [each for each in it.after if each.how == "raised"]
    node = min(failed, key=lambda each: each.ended_seq).node if failed and it.error else ""
    moved = [each for each in lost if each in it.lacking and node_of(each) not in it.missing]
    was = {each.endpoint: node_of(each) for each in it.old.effects}
    for effect in (each for each in moved if was[each.endpoint] != node_of(each) and not it.error):
        summary = (
            f"{effect.endpoint} moved from {was[effect.endpoint]} to {node_of(effect)}, so it "
            "never happens for a thread that is between them."
        )
        yield told(it, "write-moved", effect.endpoint, summary, node_of(effect))
    for each in found[:1]:
        violation = told(it, each.cause, path_text(each.path), f"{each.words} {harm}", node)
        # The real service may well have sent what the old code did not read.
        yield as_advice(violation) if each.may_be_invented else violation
        return
    node = node or next(iter([*skipped, *it.record.waiting]), "graph")
    tasks = [each for each in done_in(it.new.log) if each not in it.outlines["new"].nodes]
    caller = next((each.rpartition("/")[0] for each in tasks if "/" in each), "")
    if caller in it.record.waiting and not any(it.new.log.choices.rounds):
        summary = f"The new {caller} is replayed with the results of the old tasks. {harm}"
        yield told(it, "tasks-changed", caller, summary)
    summary = f"The new graph goes wrong at {node}, with what the old graph saved. {harm}"
    yield told(it, "changed", node, summary)
