from ..system import handling

__all__ = ["handling"]
