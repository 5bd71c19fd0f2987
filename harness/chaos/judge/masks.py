"""What differs between fault-free runs is no evidence of anything, and is masked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ..endpoints import without_keys
from ..large import once_if_large
from ..log import Exchange, Log
from ..settings import Settings
from ..values import GENERATED, ITEM, Path, plain
from ..wire.messages import fields_in
from ..wire.operations import operations_in, payload_of
from .changes import ABSENT, changes
from .writes import Rules

MASKED = "<>"
LEDGER = "ledger"


@once_if_large
def scrubbed(value: Any, stable: frozenset[str]) -> Any:
    """Without the ids and times that a run made up."""
    if isinstance(value, dict):
        rows: dict[str, Any] = {}
        for key, part in value.items():
            name = scrubbed(key, stable)
            rows[f"{name}{len(rows)}" if name in rows else name] = scrubbed(part, stable)
        return rows
    if isinstance(value, list):
        return [scrubbed(item, stable) for item in value]
    if value is None or not GENERATED.search(text := str(value)):
        return value
    masked = GENERATED.sub(lambda match: match[0] if match[0] in stable else MASKED, text)
    return value if masked == text else masked


@dataclass(frozen=True, slots=True)
class Mask:
    paths: frozenset[Path] = frozenset()

    @classmethod
    def between(cls, first: Any, others: Iterable[Any]) -> "Mask":
        paths = set()
        for other in others:
            for change in changes(first, other):
                # If parts come and go, so may others that these runs did not show.
                is_reshaped = change.before is ABSENT or change.after is ABSENT
                paths.add(change.path[:-1] if is_reshaped and len(change.path) > 1 else change.path)
        return cls(frozenset(paths))

    def covers(self, path: Path) -> bool:
        return any(path[:length] in self.paths for length in range(1, len(path) + 1))

    def over(self, value: Any, path: Path = ()) -> Any:
        if path in self.paths:
            return MASKED
        if not any(masked[: len(path)] == path for masked in self.paths):
            return value
        if isinstance(value, dict):
            return {key: self.over(part, (*path, key)) for key, part in value.items()}
        if isinstance(value, list):
            return [self.over(item, (*path, ITEM)) for item in value]
        return value


class Normalizer:
    """Learns from fault-free runs what varies by itself."""

    def __init__(self, settings: Settings, fault_free: Sequence[Log]) -> None:
        declared = {subject: trait for log in fault_free for subject, trait in log.declared.items()}
        calls = (sent for log in fault_free for sent in log.exchanges if sent.memory != "unseen")
        in_memory = frozenset(call.endpoint for call in calls)
        self.rules = Rules(settings.reads, settings.writes, declared, in_memory)
        self.durability = settings.durability
        self.fault_free, self.input = fault_free[0], plain(settings.input)
        if self.fault_free.earlier:
            self.input = self.fault_free.input
        # An id that every run has, such as an order's, tells things apart and must stay.
        in_every_run = frozenset.intersection(*map(_generated_in, fault_free))
        self.stable = in_every_run.union(GENERATED.findall(str(self.input)))
        first, *others = map(self._subjects, fault_free)
        self.masks = defaultdict(
            Mask, {key: Mask.between(first[key], (other[key] for other in others)) for key in first}
        )

    def masked(self, kind: str, endpoint: str, value: Any) -> Any:
        return self.masks[kind, endpoint].over([value])[0]

    def content(self, exchange: Exchange) -> Any:
        return self.masked("write", exchange.endpoint, self._request(exchange))

    def answers(self, log: Log) -> dict[Exchange, Any]:
        return {
            sent: scrubbed({"status": sent.status, "body": sent.result()}, self.stable)
            for sent in log.exchanges
            if sent.answer
        }

    def _subjects(self, log: Log) -> dict[tuple[str, str], Any]:
        subjects: dict[tuple[str, str], Any] = defaultdict(list)
        subjects["state", ""] = scrubbed(log.state, self.stable)
        subjects["write", LEDGER] = scrubbed(log.ledger or [], self.stable)
        for exchange in filter(self.rules.has_committed, log.exchanges):
            subjects["write", exchange.endpoint].append(self._request(exchange))
        for exchange, answer in self.answers(log).items():
            subjects["answer", exchange.endpoint].append(answer)
        return subjects

    def _request(self, exchange: Exchange) -> Any:
        request, url = exchange.request, urlsplit(exchange.request.url)
        labels = [operation.label for operation in operations_in(request)]
        content = {
            "host": url.hostname,
            "path": {str(index): part for index, part in enumerate(url.path.split("/"))},
            "operations": labels,
            # Beside an operation, the query names a session or signs the request.
            "query": {} if labels else without_keys(fields_in(url.query)),
            "body": without_keys(payload_of(request)),
        }
        return scrubbed(content, self.stable)


def _generated_in(log: Log) -> frozenset[str]:
    texts = [sent.text for sent in log.exchanges]
    return frozenset(GENERATED.findall(" ".join([*texts, str(log.state)])))
