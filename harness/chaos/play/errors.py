"""What an error's traceback tells of its cause."""

import dis
from traceback import walk_tb

from pydantic import ValidationError

from ..app.places import UsersCode

_GUARDRAILS = "langchain.agents.middleware."
"""Its own errors tell of a limit or a rule that the user has set, such as a `thread_limit`."""
_CHAT_MODELS = "langchain_core.language_models."


def is_deliberate(error: BaseException, code: UsersCode) -> bool:
    if type(error).__module__.startswith(_GUARDRAILS):
        return True
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last or not code.holds(last.tb_frame.f_code.co_filename):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def reasons_of(error: BaseException) -> list[BaseException]:
    """Pydantic wraps what a validator raises."""
    details = error.errors() if isinstance(error, ValidationError) else ()
    inner = (it.get("ctx", {}).get("error") for it in details)
    return [error, *(it for it in inner if isinstance(it, BaseException))]


def is_out_of_answers(error: BaseException) -> bool:
    """Did a chat model look for its answer in a list or a table, and find none?"""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
    is_missing = isinstance(error, LookupError) or isinstance(error.__cause__, StopIteration)
    return is_missing and any(it.startswith(_CHAT_MODELS) for it in modules)
