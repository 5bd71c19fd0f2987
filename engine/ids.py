"""Identifiers. None depends on the clock, and a replayed step derives the same ones again."""

import random
import re
from hashlib import blake2b

_DIGEST = re.compile("[0-9a-f]{32}")


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def looks_like_digest(key: object) -> bool:
    return isinstance(key, str) and _DIGEST.fullmatch(key) is not None


def new_salt() -> str:
    """Sets one turn's ids apart from every other's, so that they can be idempotency keys."""
    return f"{random.getrandbits(64):016x}"


def checkpoint_id(sequence: int, salt: str) -> str:
    """Ids sort by sequence number, which makes the greatest one the latest."""
    return f"{sequence:010d}-{salt}"


def handler_id(task_id: str) -> str:
    return digest(task_id, "handler")


def interrupt_id(task_id: str, position: int | str) -> str:
    return digest(task_id, "interrupt", position)


def call_id(caller_id: str, generation: int, name: str, position: int | str) -> str:
    return digest(caller_id, generation, name, position)


def generation_id(task_id: str) -> str:
    """Where a task's generation is saved: its own id is kept for its outcome."""
    return digest(task_id, "generation")
