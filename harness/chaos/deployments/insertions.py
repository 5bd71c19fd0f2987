"""Whether a thread is the worse for a step that was added before its checkpoint."""

import re
from collections.abc import Callable, Iterator

from ..judge.violation import Violation, described
from .harm import Comparison, done_in, effects_under, keys_written, node_of
from .keys import suspects
from .remedies import as_advice, outcome, told

Probe = Callable[[str], Comparison | None]
"""The trial in which the new graph takes over just before a node."""


def inserted(it: Comparison, probe: Probe) -> Iterator[Violation]:
    """Steps that only the new graph takes, and that lie before the point of the resume."""
    old, new, log = it.outlines["old"], it.outlines["new"], it.new.log
    senders = [node_of(each) for each in it.lacking]
    for node in dict.fromkeys([*it.missing, *it.unasked, *senders]):
        is_new = node not in old.nodes and node not in done_in(it.old.log)
        if not is_new or node not in new.nodes or _is_replaced(it, node):
            continue
        is_behind = _is_behind(it, node)
        harm, is_sure = _harm_of_skipping(it, node)
        if not harm or (not is_behind and not it.trial.log.finished):
            continue
        summary = f"A thread that the old graph began skips the new step {node}. {harm}"
        found = told(it, "skipped", node, summary)
        steps = list(done_in(log))
        known = [each for each in steps[: steps.index(node)] if each in done_in(it.old.log)]
        is_models = node not in new.wired and any(log.choices.rounds)
        if it.error or (is_sure and is_behind and not is_models and not _is_versioned(it)):
            earlier = probe(known[-1]) if known and not it.error else None
            if not earlier or _does_the_work(earlier, node):
                yield found
        elif is_behind and not _is_versioned(it) and found.place:
            yield as_advice(found)


def _is_behind(it: Comparison, node: str) -> bool:
    """Whether the new graph takes the step before the one at which the thread went on."""
    steps = list(done_in(it.new.log))
    resumed = [each for each in it.record.waiting if each in steps]
    leaves = [each for each in resumed if not any(a.startswith(f"{each}/") for a in resumed)]
    is_beside = any(
        (a.step, a.parent) == (b.step, b.parent)
        for a in it.new.log.attempts
        for b in it.new.log.attempts
        if a.node == node and b.node in leaves
    )
    return is_beside or any(steps.index(node) < steps.index(each) for each in leaves)


def _does_the_work(it: Comparison, node: str) -> bool:
    """If not, the new graph had the choice, and means to treat old threads so."""
    return node not in it.missing and not {*effects_under(it.new, node)} & {*it.lacking}


def _is_versioned(it: Comparison) -> bool:
    return any("version" in each.path[0].lower() for each in it.differences)


def _is_replaced(it: Comparison, node: str) -> bool:
    """By a node that the new graph keeps for old threads alone."""
    usual = {each.node for each in it.new.log.attempts}
    kept = [each for each in done_in(it.trial.log) if each in it.outlines["new"].nodes - usual]
    keys = keys_written(it.trial.log, kept) & keys_written(it.new.log, [node])
    writes = effects_under(it.new, node) and any(effects_under(it.trial, each) for each in kept)
    return not it.error and bool(writes or (keys and not effects_under(it.new, node)))


def _harm_of_skipping(it: Comparison, node: str) -> tuple[str, bool]:
    """With whether it shows outside the keys that the step itself writes."""
    keys = keys_written(it.new.log, [node])
    if it.error:
        absent = {key for key in keys if (key,) not in (it.record.loaded or {}) and ":" not in key}
        named = [key for key in sorted(absent) if re.search(rf"\b{re.escape(key)}\b", it.error)]
        is_other = any(each.is_named for each in suspects(it))
        needed = named or ([] if is_other else sorted(absent & it.outlines["new"].reducers.keys()))
        return f"A later step needs its {needed[0]}. {outcome(it)}" if needed else "", True
    if lacking := [each for each in effects_under(it.new, node) if each in it.lacking]:
        return f"The run ends normally, and {lacking[0].endpoint} never happens.", True
    if node in it.unasked:
        return "The run ends normally, and its question is never asked.", True
    own = [each for each in it.differences if each.path[0] in keys]
    if node not in it.missing:
        return "", False
    if not own:  # It may be a step that the thread has passed, under a new name.
        is_renamed = done_in(it.trial.log).keys() - it.outlines["new"].nodes
        is_made_up_for = effects_under(it.new, node) or keys & it.outlines["new"].reducers.keys()
        return "" if is_renamed or is_made_up_for else "Nothing was seen to depend on it.", False
    later = keys_written(it.trial.log, (each.node for each in it.after)) - keys
    text = f"The run ends normally, but {described(own[0])}"
    for change in (each for each in it.differences if each.path[0] in later):
        return f"{text}, and so {described(change)}.", True
    for effect in (each for each in it.trial.effects if each.signature not in it.new.signatures):
        if effect.exchange and not it.is_before(effect.exchange.attempt):
            return f"{text}, and {effect.endpoint} is sent with other content.", True
    return f"{text}.", False
