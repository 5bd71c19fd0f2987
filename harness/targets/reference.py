"""The reference engine, through the same adapter as any other."""

from importlib import metadata

from ... import engine
from .api import EngineApi

API = EngineApi(
    name="reference",
    version=metadata.version("stepstorm"),
    lib=engine,
    logger=engine.__name__,
    write_state=lambda runtime, update: runtime.write(update),
    report_event=lambda runtime, name: runtime.report_event(name),
    can_silence_retries=True,
    imports=dict.fromkeys(engine.__all__, engine.__name__),
)
