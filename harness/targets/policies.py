"""A scenario's policies as the engine's own objects."""

from collections.abc import Callable
from typing import Any

from ..model.history import Consulted, Values
from ..model.policies import Retry, Timeout
from .api import EngineApi
from .errors import AppError, FatalError, marker, view_of
from .recorder import Recorder


def given(**arguments: Any) -> Values:
    """Leave out what the scenario leaves to the engine."""
    return {name: value for name, value in arguments.items() if value is not None}


def seconds(ms: int | None) -> float | None:
    return None if ms is None else ms / 1000


def retry_policy(api: EngineApi, recorder: Recorder, retry: Retry | None) -> Any:
    if retry is None:
        return None
    keywords = retry.keywords(seconds) | {"retry_on": _predicate(recorder, retry)}
    if not api.can_silence_retries:
        del keywords["log_warning"]
    return api.lib.RetryPolicy(**given(**keywords))


def _predicate(recorder: Recorder, retry: Retry) -> Callable[[Exception], bool] | type | None:
    if retry.retry_on == "default":
        return None
    if retry.retry_on == "app-class":
        return AppError

    def retry_on(error: Exception) -> bool:
        view = view_of(error)
        answers = {"always": True, "never": False, "app-error": isinstance(error, AppError)}
        answer = answers.get(retry.retry_on)
        recorder.record(Consulted, error=view, answer=answer)
        if answer is None:
            raise FatalError(f"the predicate broke {marker(view.origin or 0, 'predicate')}")
        return answer

    return retry_on


def timeout_policy(api: EngineApi, timeout: Timeout | None) -> Any:
    if timeout is None or timeout.bare:
        return timeout and seconds(timeout.run_ms)
    return api.lib.TimeoutPolicy(
        run_timeout=seconds(timeout.run_ms),
        idle_timeout=seconds(timeout.idle_ms),
        refresh_on=timeout.refresh_on,
    )
