"""What one turn of a thread does to the route and the writes of another."""

from collections.abc import Iterator

from ...report.words import listed
from ..endpoints import key_of
from ..leftovers import route_of
from ..log import Exchange, Leftover
from ..values import leaves
from .changes import changes
from .losses import has_a_made_up_key
from .masks import Mask
from .sameness import sameness
from .views import View, beyond
from .violation import Violation, shown

_RESET = (
    "Reset it in the turn's first node, with Overwrite if it has a reducer, or pass it in each "
    "input. If it is meant to last for the thread, leave it."
)


def across_turns(view: View) -> Iterator[Violation]:
    yield from (_rerouted(leftover, view) for leftover in view.log.leftovers)
    if view.log.ledger is None:
        yield from _done_again(view) if view.fewer else _keys_used_again(view)


def _rerouted(leftover: Leftover, view: View) -> Violation:
    keys, turn = leftover.keys, leftover.rerouted
    ours, theirs = (route_of(it, view.rules) for it in (turn, leftover.without))
    changed = [name for name in (theirs - ours) + (ours - theirs) if name]
    steps = [_difference(name, ours[name], theirs[name]) for name in changed]
    values = [f"{key!r} is still {shown(turn.began_with[key], 40)}" for key in keys]
    summary = (
        f"When turn {turn.point.turn} begins, {listed(values, 'and', 3)} from an earlier turn. "
        f"So it {listed(['fails'] * (not turn.finished) + steps, 'and', 3)}, "
        f"unlike a thread without {'them' if keys[1:] else 'it'}."
    )
    # The last step that both routes share has decided.
    pairs = zip(turn.attempts, leftover.without.attempts, strict=False)
    fork = next((n for n, (one, other) in enumerate(pairs) if one.node != other.node), None)
    shared = turn.attempts[: len(leftover.without.attempts) if fork is None else fork]
    node, place = (shared[-1].node, shared[-1].place) if shared else ("", "")
    found = (",".join(keys), node, place, summary, _RESET)
    return Violation(*found, check="leftover-state", is_advice=True)


def _difference(name: str, count: int, usual: int) -> str:
    if not count:
        return f"skips {name}"
    return f"comes to {name}" + f" {'less' if count < usual else 'more'} often" * bool(usual)


def _keys_used_again(view: View) -> Iterator[Violation]:
    """Two different writes under one key: the service takes the later turn's for a repeat."""
    log, content = view.log, view.normalizer.content
    earlier = [sent for turn in log.earlier for sent in View(turn, view.normalizer).commits]
    firsts = {(it.endpoint, it.request.url, key_of(it.request)): it for it in earlier[::-1]}
    for again in view.commits if firsts else ():
        key = key_of(again.request)
        first = firsts.get((again.endpoint, again.request.url, key))
        if not (key and key.is_certain and first) or _is_our_doing(key.value, first, again, view):
            continue
        if first.result() == again.result() and any(changes(content(first), content(again))):
            yield Violation(
                f"{again.attempt.node}/shared-key",
                again.attempt.node,
                again.place,
                f"In turn {log.point.turn}, {again.endpoint} has other content but the same "
                "idempotency key as in an earlier turn, so the service drops it.",
                "Put what tells the turns apart into the key, such as the id of the last message.",
                (first.seq, again.seq),
                check="lost-effect",
                detail=f"/{view.statement(again)}",
            )


def _is_our_doing(key: str, first: Exchange, again: Exchange, view: View) -> bool:
    """Did the key stay the same only because a made-up turn, a stub or the built-in model did?"""
    log = view.log
    if has_a_made_up_key(again, view) or (again.tool.id and first.tool.id == again.tool.id):
        return True
    is_given = again.key_parts & {str(leaf) for _, leaf in leaves(log.input)}
    return log.is_generated and (log.thread not in key or bool(is_given))


def _done_again(view: View) -> Iterator[Violation]:
    """The next turn repeats a write of this one, which it does not after a turn without faults."""
    if not (view.log.later and view.base.log.later):
        return
    ours, usual = (View(it.log.later[0], view.normalizer) for it in (view, view.base))
    done = {effect.signature: effect.exchange for effect in view.effects}
    for effect in beyond(ours.effects, usual.effects):
        first, again = done.get(effect.signature), effect.exchange
        # A model that calls a tool anew has decided so itself.
        if not (first and again) or again.tool.id != first.tool.id:
            continue
        is_keyed_alike = key_of(first.request) == key_of(again.request)
        if not is_keyed_alike or sameness(first, again, view.rules, Mask()) == "another":
            yield Violation(
                f"{again.attempt.node}/{again.route}",
                again.attempt.node,
                again.place,
                f"{again.endpoint} took effect twice: the next turn found its work still pending.",
                "Send an Idempotency-Key that is derived from the pending item.",
                (first.seq, again.seq),
                check="duplicate-effect",
                detail=view.statement(first).removeprefix(again.route),
            )
