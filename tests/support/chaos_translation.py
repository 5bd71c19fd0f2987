"""Judges a session's trials again, as if the application and its services spoke another language.

Each word of the state, the input, the bodies and the functions' names is spelled another way.
"""

import codecs
import copy
import json
import re
from dataclasses import replace

from stepstorm.harness.chaos.faults import ERROR_BODY
from stepstorm.harness.chaos.judge.models import is_model_call
from stepstorm.harness.chaos.values import GENERATED

# Protocols and Python fix these, in an application of any language.
_FIXED = re.compile(
    r"id|None|messages|role|type|user|human|system|content|name|tool|calls?|function"
    r"|idempotency|grant"
    r"|model|choices|message|delta|assistant|ai|tools|arguments|invalid|finish|reason|length"
)
_WORD = re.compile(rf"(?i:{GENERATED.pattern})|(?<![A-Za-z0-9])([A-Za-z]+)(?![A-Za-z0-9])")


def translated(value):
    if value in (ERROR_BODY, ERROR_BODY["error"]):  # stepstorm's own words.
        return value
    if isinstance(value, dict):
        return {translated(key): translated(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(translated, value))
    return _WORD.sub(_word, value) if isinstance(value, str) else value


def _word(match):
    is_fixed = not match[1] or _FIXED.fullmatch(match[1])
    return match[0] if is_fixed else codecs.encode(match[0], "rot13")


def _body(message):
    try:
        return replace(message, body=json.dumps(translated(json.loads(message.body))).encode())
    except ValueError:
        return message


def _log(original):
    log = copy.deepcopy(original)
    for turn in log.turns:
        _translate(turn)
    return log


def _translate(log):
    log.state, log.ledger = translated(log.state), translated(log.ledger)
    log.began_with, log.input = translated(log.began_with), translated(log.input)
    log.mutations = [replace(it, key=translated(it.key)) for it in log.mutations]
    for attempt in log.attempts:
        attempt.mutated, attempt.inherited = map(translated, (attempt.mutated, attempt.inherited))
    for sent in log.exchanges:
        sent.key_parts = frozenset(map(translated, sent.key_parts))
        sent.answer = sent.answer and _body(sent.answer)
        if not is_model_call(sent):
            site, path = re.fullmatch(r"(.*://[^/]*)?(.*)", sent.request.url).groups("")
            method, _, name = sent.endpoint.partition(" ")
            if not re.search("/search|/oauth", path):
                sent.request = replace(sent.request, url=site + translated(path))
                sent.endpoint = sent.route = f"{method} {translated(name)}"
        sent.request = _body(sent.request)
    log.issued = set(map(translated, log.issued))


def verdicts(session):
    return {
        point.id: (played.outcome, {it.check for it in played.violations})
        for point, played in session.played.items()
    }


def differences_in_translation(session):
    other = copy.copy(session)
    other.settings = session.settings.model_copy(
        update={"input": translated(session.settings.input)}
    )
    other.runs = {path: list(map(_log, runs)) for path, runs in session.runs.items()}
    other._normalizers = {}
    other.played = {
        point: replace(played, view=replace(played.view, log=_log(played.log)))
        for point, played in session.played.items()
    }
    for path in other.runs:
        other._learn(path)
    ours, theirs = verdicts(session), verdicts(other)
    return {trial: (ours[trial], theirs[trial]) for trial in ours if ours[trial] != theirs[trial]}
