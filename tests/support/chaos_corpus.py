"""The applications in tests/chaos/apps, each with the verdict that its author meant.

Run as a script, it sweeps them all, or those whose names hold one of its arguments.
"""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from chaos_service import serving
from chaos_translation import differences_in_translation

from stepstorm.chaos import Chaos

APPS = Path(__file__).parents[1] / "chaos" / "apps"
ASKING = {"input": {"messages": [{"role": "user", "content": "Where is order A1?"}]}}


@dataclass(frozen=True)
class App:
    graph: str
    bugs: dict = field(default_factory=dict)
    """For each faulty variant, the check that must convict it, and a fault that shows it."""
    settings: dict = field(default_factory=dict)
    also: str | None = None
    """A second check that its bug rightly breaks."""
    doubtful: dict = field(default_factory=dict)
    """The faulty variants that only their words tell from sound ones, and a fault for each."""

    def chaos(self, service, **settings):
        module, name = self.graph.split(".")
        given = {"input": {"status": "new"}, **self.settings, **settings}
        reach = {"allow_hosts": service.address, "reset": f"{service.url}/_reset"}
        return Chaos(f"{APPS / module}.py:{name}", **reach | given)


DUPLICATE, LOST, DIVERGED = "duplicate-effect", "lost-effect", "diverged-after-resume"
DOUBTED = "success-despite-failure"
DANGLING, TIMEOUT = "dangling-tool-call", "timeout-while-progressing"

CORPUS = [
    App(
        "agents.support",
        {
            "buggy": (DANGLING, "tools:GET /orders/*#1:503-always"),
            "asks-again": (DANGLING, "tools:GET /orders/*#1:503-always"),
        },
        ASKING,
    ),
    App("agents.refunding", {"buggy": (DUPLICATE, "tools:POST /refunds#1:lost")}, ASKING),
    App("agents.forgiving", {"buggy": (DUPLICATE, "tools:POST /refunds#1:abort")}, ASKING),
    App("agents.streaming", {"buggy": (TIMEOUT, "write:steady")}),
    App("parallel.research", {"buggy": ("reducer-mutates", "fault-free")}),
    App("parallel.quotes", {"buggy": ("concurrent-update", "by_air,by_sea:outage")}),
    App("parallel.handled_quotes", {"buggy": ("concurrent-update", "by_air,by_sea:outage")}),
    App("parallel.payroll", {"buggy": (LOST, "fault-free")}),
    App(
        "parallel.gathering",
        {
            "buggy": (LOST, "notify:POST /emails#1:reset"),
            "keeps-errors": (LOST, "notify:POST /emails#1:reset"),
        },
    ),
    App("parallel.uneven_join", {"buggy": (DUPLICATE, "fault-free")}),
    App("parallel.nested", {"buggy": (DUPLICATE, "fulfil:POST /hooks/chat#1:lost")}),
    App(
        "parallel.escalating",
        {
            "buggy": (
                DUPLICATE,
                "inner/book:POST /bookings#1:503-always + escalate:POST /tickets#1:lost",
            )
        },
    ),
    App(
        "payments.keys",
        {
            "seconds": (DUPLICATE, "charge:POST /charges#1:hang"),
            "clock": (DUPLICATE, "charge:POST /charges#1:hang"),
            "attempt": (DUPLICATE, "charge:POST /charges#1:lost"),
        },
    ),
    App("payments.minted_key", {"buggy": (DUPLICATE, "charge#1:end:crash-slow-store")}),
    App("payments.approval", {"buggy": (DUPLICATE, "fault-free")}),
    App(
        "payments.saga",
        {
            "buggy": (DUPLICATE, "ship:POST /shipments#1:503-always + refund:POST /refunds#1:lost"),
            "swallows": (LOST, "ship:POST /shipments#1:503-always + refund:POST /refunds#1:reset"),
        },
    ),
    App(
        "payments.careless_handler",
        {"buggy": (LOST, "charge:POST /charges#1:503-always")},
        doubtful={"notes-it": "charge:POST /charges#1:503-always"},
    ),
    App(
        "payments.unchecked",
        {"buggy": (LOST, "charge:POST /charges#1:503")},
        doubtful={"placeholder": "charge:POST /charges#1:503"},
    ),
    App("payments.adapter_retries", {"buggy": (DUPLICATE, "charge:POST /charges#1:lost")}),
    App("payments.fallback", {"buggy": (DUPLICATE, "charge:POST /charges#1:lost")}),
    App("payments.signup", {"buggy": ("stuck", "register:POST /users#1:lost")}),
    App("payments.look_first", {"buggy": (DUPLICATE, "open_ticket:POST /tickets#1:lost")}),
    App("payments.functional", {"buggy": (DUPLICATE, "fault-free")}, {"resume": [True]}),
    App("payments.gate", doubtful={"buggy": "screen:GET /limits/ann#1:503"}),
    App("batches.mailing", {"buggy": (DUPLICATE, "send:POST /emails#1:lost")}),
    App("batches.marked_too_soon", {"buggy": (LOST, "send:POST /emails#1:reset")}),
    App(
        "batches.paging",
        {
            "buggy": (LOST, "download:GET /rows/*#1:hang"),
            "drains": (LOST, "download:GET /rows/*#1:drain"),
        },
    ),
    App("batches.totalling", {"buggy": (DIVERGED, "add_up:GET /rows/*#1:drain")}),
    App("batches.in_memory", {"buggy": (DIVERGED, "load:GET /rows/*#1:drain")}),
    App("batches.untracked", {"buggy": ("stuck", "work:GET /orders/*#1:503-always")}),
    App("batches.appending", {"buggy": ("state-mutated", "fault-free")}, {"input": {"rows": []}}),
    App(
        "batches.discounting",
        {"buggy": ("state-mutated", "charge:POST /charges#1:lost")},
        {"input": {"charge": ""}},
    ),
    App("batches.locking", {"buggy": ("stuck", "update:PUT /stock/mug#1:lost")}),
    App("batches.polling", {"buggy": ("stuck", "wait:GET /jobs/*#1:503-always")}),
    App("batches.looping_handler", {"buggy": ("stuck", "fetch:GET /rows/*#1:503-always")}),
    App(
        "batches.slow_pages",
        {"buggy": (TIMEOUT, "download:steady"), "writer": (TIMEOUT, "download:steady")},
    ),
    App(
        "workflows.expense", {"buggy": (DUPLICATE, "fault-free")}, {"resume": [{"approved": True}]}
    ),
    App("workflows.broken_compensation", {"buggy": ("stuck", "hold:POST /holds#1:503-always")}),
    App("workflows.cleaning_up", {"buggy": (DUPLICATE, "hold:POST /holds#1:503-always")}),
    App(
        "workflows.counting",
        {"buggy": ("state-mutated", "count:GET /prices/mug#1:hang")},
        {"input": {"count": 0}},
    ),
    App("workflows.model_written", {"buggy": (DUPLICATE, "announce:POST /posts#1:lost")}),
    App(
        "workflows.batch_per_item",
        {"buggy": (DUPLICATE, "one/pay:POST /payouts#1:lost")},
        also=LOST,
    ),
    App("workflows.routed_write", {"buggy": (LOST, "check:POST /audits#1:503-always")}),
    App("workflows.stamped_key", {"buggy": (DUPLICATE, "pay:POST /payouts#1:hang")}),
    App("workflows.background_write", {"buggy": (LOST, "finish:POST /notifications#1:reset")}),
    App("workflows.uploading", {"buggy": (TIMEOUT, "files/upload:steady")}),
    App(
        "workflows.database",
        {
            "buggy": (DUPLICATE, "record:CALL insert#1:lost"),
            "new-key": (DUPLICATE, "record:CALL pay#1:lost"),
        },
        {"effects": [f"{APPS}/world.py:{name}" for name in ("insert", "pay", "set_status")]},
    ),
    App(
        "workflows.on_reference",
        {"buggy": (DUPLICATE, "inner/pay:POST /payouts#1:lost")},
        {"resume": [True]},
    ),
    App("workflows.never_valid", doubtful={"buggy": "fault-free"}),
    App("workflows.cached"),
    App(
        "mistakes.effect_on_retry",
        {"buggy": (DUPLICATE, "fault-free")},
        {"effects": f"{APPS}/world.py:pay"},
    ),
    App(
        "mistakes.mutating_reducer",
        {"buggy": ("reducer-mutates", "fault-free")},
        {"input": {"trail": []}},
    ),
    App(
        "mistakes.mutation_on_retry",
        {"buggy": ("state-mutated", "fault-free")},
        {"input": {"notes": []}},
    ),
    App(
        "mistakes.model_mutation_on_retry",
        {"buggy": ("state-mutated", "fault-free")},
        {"input": {"notes": []}},
    ),
    App(
        "mistakes.parallel_write",
        {"buggy": ("concurrent-update", "fault-free")},
        {"input": {"done": False}},
    ),
    App("tangles.capturing"),
    App("tangles.fan_out_with_handlers"),
    App("tangles.parallel_questions"),
    App("tangles.tasks_in_a_node"),
    App("tangles.defaults"),
    App("tangles.remembering"),
    App("tangles.cancelling_on_drain"),
    App("tangles.digest", {"buggy": (LOST, "work:GET /prices/mug#1:503-always")}),
    App("tangles.replanning", {"buggy": (DUPLICATE, "ship:POST /shipments#1:503-always")}),
    App("tangles.swallowed_timeout", {"buggy": (LOST, "send:slow")}),
    App(
        "tangles.approving_tools", {"buggy": (DANGLING, "fault-free")}, {**ASKING, "resume": ["no"]}
    ),
    App("tangles.appended_twice", {"buggy": (DIVERGED, "read:GET /rows/*#1:drain")}),
    App("tangles.assumed_paid", doubtful={"buggy": "charge:POST /charges#1:503"}),
    App("services.cancelled_batch", {"buggy": (LOST, "send:POST /emails#1:hang")}),
    App(
        "services.importing",
        {"buggy": (TIMEOUT, "load:steady")},
        {"effects": f"{APPS}/world.py:put_row"},
    ),
    App(
        "services.transfer",
        {"buggy": (DUPLICATE, "move:POST /credits#1:503")},
        {"context": {"tenant": "t-1"}},
    ),
    App("services.body_key", {"buggy": (DUPLICATE, "pay:POST /payouts#1:lost")}),
    App("services.cursor", {"buggy": (LOST, "send:POST /emails#2:503")}),
    App("services.stamped_twice", {"buggy": (DUPLICATE, "remind:POST /notifications#1:lost")}),
    App("services.shared_default", {"buggy": (DIVERGED, "collect:GET /rows/*#2:503")}),
    App(
        "services.fallback_clash",
        {"buggy": ("concurrent-update", "price:GET /prices/mug#1:503-always")},
    ),
    App("services.crawling", {"buggy": (TIMEOUT, "crawl:steady")}),
    App("services.dead_letters"),
    App("services.summarising"),
    App("sound.watching"),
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
    names = [f"{app.graph}:{it}" for app in CORPUS for it in (*app.bugs, *app.doubtful, "fixed")]
    for word in words:
        if not any(word in name for name in names):
            print(f"No application has {word!r} in its name, such as {names[0]}.", file=sys.stderr)
            return 2
    wrong = 0
    with serving() as service:
        for app in CORPUS:
            unconvicted = dict.fromkeys([*app.doubtful, "fixed"], (None, ""))
            for variant, (check, _) in (app.bugs | unconvicted).items():
                if words and not any(word in f"{app.graph}:{variant}" for word in words):
                    continue
                os.environ.update(APP_URL=service.url, APP_VARIANT=variant)
                seed = int(os.environ.get("SEED", 0))
                chaos = app.chaos(service, seed=seed)
                report = chaos.sweep(folder=None)
                found = {finding.check for finding in report.findings}
                is_right = not report.untested and found == (
                    {check, app.also} - {None} if check else set()
                )
                advised = {advice.check for advice in report.advice}
                is_right &= variant not in app.doubtful or DOUBTED in advised
                translation = differences_in_translation(chaos._session)
                is_right &= not translation
                wrong += not is_right
                print(
                    "right" if is_right else "WRONG",
                    f"{app.graph}:{variant}",
                    report.scenarios,
                    "trials",
                    report.untested or "",
                )
                for trial, (ours, theirs) in list(translation.items())[:1]:
                    print(f"    {trial} gives {ours}, and in translation {theirs}")
                for finding in report.findings:
                    print(f"    {finding.id} [{finding.trials[0]}] {finding.summary}", flush=True)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
