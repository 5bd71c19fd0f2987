"""Whether a write that was sent again took effect again."""

import re
from typing import Any, Literal

from ..endpoints import STANDARD_KEY, key_of
from ..log import Exchange
from ..values import TIME, leaves
from ..wire.messages import CALL, STORE, Action, Canned
from ..wire.operations import payload_of
from .changes import canonical, changes, is_token
from .masks import Mask, scrubbed
from .writes import Rules

Sameness = Literal["same", "another", "unclear"]
"""It is unclear if only the words of the service's answer could tell."""

_ID_NAME = re.compile(r"(?!(request|trace|correlation)_?id)(.*_)?(id|uuid|sid|ref)|.*[a-z]Id")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def is_deletion(exchange: Exchange) -> bool:
    return exchange.endpoint.startswith(("DELETE ", "SQL DELETE ", "STORE delete "))


def ids_in(exchange: Exchange) -> set[Any]:
    """The ids of the one thing that its answer describes. A list of things has none."""
    return {leaf for name, leaf in _fields(exchange) if is_id_name(name)}


def receipts_in(exchange: Exchange) -> set[str]:
    """What the service made up for it: its ids, and what looks like one under any name."""
    tokens = {
        leaf
        for name, leaf in _fields(exchange)
        if is_token(leaf) and re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z]).{4,}", leaf)
        if not TIME.match(leaf) and not re.match("(?i)request|trace|correlation", name)
    }
    asked = exchange.text
    return {str(id) for id in ids_in(exchange)} | {token for token in tokens if token not in asked}


def _fields(exchange: Exchange) -> list[tuple[str, Any]]:
    rows = (row for row in leaves(exchange.result()) if "*" not in row[0])
    return [(path[-1], leaf) for path, leaf in rows if leaf and 0 < len(path) <= 2]


def sameness(first: Exchange, again: Exchange, rules: Rules, mask: Mask) -> Sameness:
    """They have the same key, or else the same content. `mask` is that of their answers."""
    request, key = again.request, key_of(again.request)
    if request.method == STORE:
        is_same = first.request.headers["item"] == request.headers["item"] or is_deletion(again)
    elif isinstance(request, Action):
        is_same = request.can_repeat
    elif request.method == CALL:
        is_same = _is_same_call(first, again, rules)
    elif key:  # A key under another name counts unless the service showed that it ignores it.
        is_same = key.name == STANDARD_KEY or ids_in(first) == ids_in(again)
    elif request.method in ("PUT", "DELETE"):
        is_same = first.request.url == request.url
    elif rules.overwrites(again):
        is_same = _timeless(first) == _timeless(again)
    else:
        return _by_answer(first, again, mask)
    return "same" if is_same else "another"


def _is_same_call(first: Exchange, again: Exchange, rules: Rules) -> bool:
    key = key_of(again.request)
    is_seen_to_add = again.memory == "adds" and first.attempt.process == again.attempt.process
    if key and (key.is_certain or not is_seen_to_add):
        return ids_in(first) == ids_in(again)
    if again.memory == "adds" or _timeless(first) != _timeless(again):
        return False
    earlier, later = (list(filter(rules.has_committed, call.inner)) for call in (first, again))
    if not earlier and not later:
        return again.endpoint in rules.in_memory or {first.memory, again.memory} != {"unseen"}
    return all(
        any(
            (one.endpoint, key_of(one.request)) == (other.endpoint, key_of(other.request))
            and sameness(one, other, rules, Mask()) == "same"
            for one in earlier
        )
        for other in later
    )


def _timeless(exchange: Exchange) -> str:
    return TIME.sub("", canonical(payload_of(exchange.request)))


def _by_answer(first: Exchange, again: Exchange, mask: Mask) -> Sameness:
    is_patch, ids = again.request.method == "PATCH", ids_in(first)
    if again.status == 201 or (isinstance(again.answer, Canned) and not is_patch):
        return "another"
    if ids and ids_in(again) and ids != ids_in(again):
        return "another"
    one, other = first.result(), again.result()
    is_made = any(str(id).encode() not in first.request.body for id in ids)
    if ids and ids == ids_in(again) and (is_made or is_patch):
        return "same"
    if first.status == 201 and (ids == ids_in(again) if ids else one == other):
        return "same"
    if is_patch and one == other and _describes(other, payload_of(again.request)):
        return "same"
    told = (mask.over([scrubbed({"body": result}, frozenset())])[0] for result in (one, other))
    is_reworded = any(it.new_words or isinstance(it.after, bool) for it in changes(*told))
    made, made_again = (receipts_in(sent) - set(map(str, ids)) for sent in (first, again))
    if made and made_again:
        return "unclear" if made == made_again else "another"
    return "unclear" if is_reworded else "another"


def _describes(result: Any, sent: Any) -> bool:
    """Is it more than an acknowledgement, which would be the same after any write?"""
    given = {leaf for _, leaf in leaves(sent)}
    return any(
        len(path) > 1 or type(leaf) in (int, float) or (isinstance(leaf, str) and leaf in given)
        for path, leaf in leaves(result)
    )
