"""The applications in `apps`, each with the verdict that its author meant.

Run as a script, it sweeps them all, or those whose names hold one of its arguments.
"""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from stepstorm.chaos import Chaos

APPS = Path(__file__).parent / "apps"
ASKING = {"input": {"messages": [{"role": "user", "content": "Where is order A1?"}]}}


@dataclass(frozen=True)
class App:
    graph: str
    bugs: dict = field(default_factory=dict)
    """For each faulty variant, the check that must convict it, and a fault that shows it."""
    settings: dict = field(default_factory=dict)

    def chaos(self, service, **settings):
        module, name = self.graph.split(".")
        given = {"input": {"status": "new"}, **self.settings, **settings}
        reach = {"allow_hosts": service.address, "reset": f"{service.url}/_reset"}
        return Chaos(f"{APPS / module}.py:{name}", **reach | given)


DUPLICATE, LOST, DIVERGED = "duplicate-effect", "lost-effect", "diverged-after-resume"
DANGLING, TIMEOUT = "dangling-tool-call", "timeout-while-progressing"

CORPUS = [
    App("agents.support", {"buggy": (DANGLING, ""), "asks-again": (DANGLING, "")}, ASKING),
    App("agents.refunding", {"buggy": (DUPLICATE, "")}, ASKING),
    App("agents.forgiving", {"buggy": (DUPLICATE, "")}, ASKING),
    App("agents.streaming", {"buggy": (TIMEOUT, "")}),
    App("parallel.research", {"buggy": ("reducer-mutates", "")}),
    App("parallel.quotes", {"buggy": ("concurrent-update", "")}),
    App("parallel.handled_quotes", {"buggy": ("concurrent-update", "")}),
    App("parallel.payroll", {"buggy": (LOST, "")}),
    App("parallel.gathering", {"buggy": (LOST, ""), "keeps-errors": (LOST, "")}),
    App("parallel.uneven_join", {"buggy": (DUPLICATE, "")}),
    App("parallel.nested", {"buggy": (DUPLICATE, "")}),
    App("parallel.escalating", {"buggy": (DUPLICATE, "")}),
    App(
        "payments.keys",
        {"seconds": (DUPLICATE, ""), "clock": (DUPLICATE, ""), "attempt": (DUPLICATE, "")},
    ),
    App("payments.minted_key", {"buggy": (DUPLICATE, "")}),
    App("payments.approval", {"buggy": (DUPLICATE, "")}),
    App("payments.saga", {"buggy": (DUPLICATE, ""), "swallows": (LOST, "")}),
    App("payments.careless_handler", {"buggy": (LOST, ""), "notes-it": (LOST, "")}),
    App("payments.unchecked", {"buggy": (LOST, ""), "placeholder": (LOST, "")}),
    App("payments.adapter_retries", {"buggy": (DUPLICATE, "")}),
    App("payments.fallback", {"buggy": (DUPLICATE, "")}),
    App("payments.signup", {"buggy": ("stuck", "")}),
    App("payments.look_first", {"buggy": (DUPLICATE, "")}),
    App("payments.functional", {"buggy": (DUPLICATE, "")}),
    App("payments.gate"),
    App("batches.mailing", {"buggy": (DUPLICATE, "")}),
    App("batches.marked_too_soon", {"buggy": (LOST, "")}),
    App("batches.paging", {"buggy": (LOST, ""), "drains": (LOST, "")}),
    App("batches.totalling", {"buggy": (DIVERGED, "")}),
    App("batches.in_memory", {"buggy": (DIVERGED, "")}),
    App("batches.untracked", {"buggy": ("stuck", "")}),
    App("batches.appending", {"buggy": ("state-mutated", "")}, {"input": {"rows": []}}),
    App("batches.discounting", {"buggy": ("state-mutated", "")}, {"input": {"charge": ""}}),
    App("batches.locking", {"buggy": ("stuck", "")}),
    App("batches.polling", {"buggy": ("stuck", "")}),
    App("batches.looping_handler", {"buggy": ("stuck", "")}),
    App("batches.slow_pages", {"buggy": (TIMEOUT, ""), "writer": (TIMEOUT, "")}),
    App("workflows.expense", {"buggy": (DUPLICATE, "")}),
    App("workflows.broken_compensation", {"buggy": ("stuck", "")}),
    App("workflows.cleaning_up", {"buggy": (DUPLICATE, "")}),
    App("workflows.counting", {"buggy": ("state-mutated", "")}, {"input": {"count": 0}}),
    App("workflows.model_written", {"buggy": (DUPLICATE, "")}),
    App("workflows.batch_per_item", {"buggy": (DUPLICATE, "")}),
    App("workflows.routed_write", {"buggy": (LOST, "")}),
    App("workflows.stamped_key", {"buggy": (DUPLICATE, "")}),
    App("workflows.background_write", {"buggy": (LOST, "")}),
    App("workflows.uploading", {"buggy": (TIMEOUT, "")}),
    App(
        "workflows.database",
        {"buggy": (DUPLICATE, ""), "new-key": (DUPLICATE, "")},
        {"effects": [f"{APPS}/world.py:{name}" for name in ("insert", "pay", "set_status")]},
    ),
    App("workflows.on_reference", {"buggy": (DUPLICATE, "")}),
    App("workflows.never_valid", {"buggy": (LOST, "")}),
    App("workflows.cached"),
    App("sound.noisy"),
    App("sound.degrading"),
    App("sound.logging_in"),
    App("sound.equal_lines"),
    App("sound.reminding"),
    App("sound.engine_keys"),
    App("sound.threaded"),
    App("sound.one_long_call"),
    App("sound.reviewing", settings={"resume": ["One", "no", "Two", "yes"]}),
    App("sound.outbox", settings={"input": {"todo": ["ann", "bob"]}}),
    App("sound.flagging"),
    App("sound.rebinding"),
]


def main(words):
    from service import serving

    wrong = 0
    with serving() as service:
        for app in CORPUS:
            for variant, (check, _) in {**app.bugs, "fixed": (None, "")}.items():
                if words and not any(word in f"{app.graph}:{variant}" for word in words):
                    continue
                os.environ.update(APP_URL=service.url, APP_VARIANT=variant)
                seed = int(os.environ.get("SEED", 0))
                report = app.chaos(service, seed=seed).sweep(folder=None)
                found = {finding.check for finding in report.findings}
                is_right = not report.untested and (check in found if check else not found)
                wrong += not is_right
                print(
                    "right" if is_right else "WRONG",
                    f"{app.graph}:{variant}",
                    report.scenarios,
                    "trials",
                    report.untested or "",
                )
                for finding in report.findings:
                    print(f"    {finding.id} [{finding.trials[0]}] {finding.summary}", flush=True)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
