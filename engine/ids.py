"""Identifiers. The clock does not order them, and a replayed step derives the same ones again."""

import random
import re
import time
from hashlib import blake2b

_DIGEST = re.compile("[0-9a-f]{32}")


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def looks_like_digest(key: object) -> bool:
    return isinstance(key, str) and _DIGEST.fullmatch(key) is not None


def new_salt() -> str:
    """Sets one turn's ids apart from every other's, so that they can be idempotency keys."""
    # The time tells turns apart in a program that seeds `random` before each.
    return f"{random.getrandbits(64) ^ time.time_ns():016x}"


def checkpoint_id(sequence: int, salt: str) -> str:
    """Ids sort by sequence number, which makes the greatest one the latest."""
    return f"{str(sequence).zfill(10)}-{salt}"


def handler_id(task_id: str) -> str:
    return digest(task_id, "handler")


def interrupt_id(task_id: str, position: int | str) -> str:
    return digest(task_id, "interrupt", position)


def call_id(caller_id: str, generation: int, name: str, position: int | str) -> str:
    return digest(caller_id, generation, name, position)


def generation_id(task_id: str) -> str:
    """Where a task's generation is saved: its own id is kept for its outcome."""
    return digest(task_id, "generation")


def task_namespace(outer: str, name: str, task_id: str) -> str:
    return f"{outer}|{name}:{task_id}" if outer else f"{name}:{task_id}"


def call_namespace(caller: str, generation: int, position: int | str) -> str:
    """Each subgraph call of each generation has checkpoints of its own."""
    if generation:
        return f"{caller}|{generation}.{position}"
    return f"{caller}|{position}" if position else caller


def names_in(namespace: str) -> list[str]:
    """The nodes and tasks that lead to a namespace, outermost first."""
    return [part.partition(":")[0] for part in namespace.split("|") if ":" in part]
