"""A check of the corpus's labels that owes nothing to the harness.

A reducer with branches has an example for each. It is labelled as changing its arguments if, and
only if, one of them shows that.
"""

import copy
import math
from collections import defaultdict, deque

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage

from stepstorm.fixtures.reducers import (
    agents,
    assistants,
    corners,
    everyday,
    loose,
    pipelines,
    research,
    services,
    support,
)
from stepstorm.harness.reducers.report import LAWS

HUMAN = HumanMessage("hi", id="1")
CALLING = AIMessage("", tool_calls=[{"name": "f", "args": {"api_key": "k"}, "id": "c"}])
PAGE, OTHER_PAGE = (Document(text, metadata={"source": text}) for text in ("a", "b"))
LOW, HIGH = {"url": "u", "score": 1.0}, {"url": "u", "score": 200.0}
ACTIVE, DONE = ({"content": "c", "status": status} for status in ("in_progress", "completed"))
RUNNING, FAILED = (agents.Step(id="s", status=status) for status in ("running", "failed"))
CLOSED, ESCALATED = (services.Ticket(id=1, status=status) for status in ("closed", "escalated"))
NESTED = ({"a": {"x": 1}}, {"a": {"y": 2}, "b": 3})
MEMORY = assistants.Memory(facts={"cats": ["purr"]})
TREE = loose.Node("root", [loose.Node("leaf"), loose.Node("bough", [loose.Node("twig")])])
MUG = services.Line("mug", 1)
SPAN = {"begin": 0, "end": 1, "speaker": "a"}
SHIPPED = corners.Order(1, "shipped", "post", 1)
RETURNS = [corners.Order(1, "returned", "post", attempts) for attempts in (1, 4)]
CANARY = corners.Deployment("api", "eu-west", "canary", "failed", 21)
MEMBER = corners.Member(email="a@b", profile_url="https://b", roles=["admin"])
EARLY, LATE = ({"topic": "t", "updated_at": f"2025-01-0{day}T00:00:00"} for day in "12")
USAGE = {"input": 1, "output": 1, "cached": 1}
RESULT = {"score": 1, "rank": 1, "title": "t", "tags": ["x"], "source": "Web"}
SUBTASKS = [support.Subtask("t", support.Phase(phase)) for phase in ("running", "done")]
CITATION = {"url": "u", "quotes": ["q"]}
YES, NO = ({"approver": "a", "created_at": f"2025-01-0{day}"} for day in "12")

EXAMPLES = {
    corners: {
        "delete_marked": [({"a": 1}, {"b": 2}), ({"a": 1}, {"a": corners.DELETE})],
        "add_or_reset": [(["a"], ["b"]), (["a"], corners.RESET)],
        "clear_on_word": [(["a"], ["b"]), (["a"], "clear")],
        "clear_on_none": [({"a": 1}, {}), ({"a": 1}, None)],
        "sign_replies": [([], [HUMAN, CALLING])],
        "remove_in_place": [([HUMAN], [RemoveMessage("1"), CALLING])],
        "zero_nans": [([], [1.0, math.nan])],
        "patch_profile": [(corners.Profile(), {"city": "Oslo", "age": 3})],
        "merge_spans": [([], [SPAN, {**SPAN, "end": 2}])],
        "trim_each": [({"a": [1] * 26}, {"a": [2]})],
        "drop_private": [({}, {"tmp_a": 1, "b": 2})],
        "track_orders": [([], [SHIPPED]), *(([SHIPPED], [order]) for order in RETURNS)],
        "page_on_call": [
            ([], corners.Deployment("api", "eu-west", "full", "ok", 1)),
            ([], CANARY),
            ([CANARY], CANARY),
        ],
        "fill_in_usage": [([], {**USAGE, "total": total}) for total in (3, 0)],
        "merge_members": [([], [MEMBER]), ([MEMBER], [MEMBER])],
        "touch_notes": [([EARLY], [EARLY, LATE])],
        "note_dates": [(["a", "b"], text) for text in ("c", "on 2025-01-01")],
        "apply_change": [
            ([{"id": 1}, {"id": 2}], {"action": action, "id": 2}) for action in ("add", "finish")
        ],
        "add_results": [([], [{**RESULT, "rank": 0}, RESULT])],
    },
    support: {
        "merge_citations": [([], [CITATION]), ([CITATION], [CITATION])],
        "enrich_customer": [(old, support.Customer()) for old in (None, support.Customer())],
        "apply_edit": [
            ({"a": "x"}, edit)
            for edit in (
                support.AddFile("b", "y"),
                support.DeleteFile("a"),
                support.RenameFile("a", "b"),
                support.RenameFile("b", "c"),
            )
        ],
        "update_subtasks": [([], SUBTASKS)],
        "redact_tool_errors": [([], [HUMAN, ToolMessage("Error: no", tool_call_id="c")])],
        "merge_scratchpad": [({"a": [1]}, update) for update in (None, {"a": [2], "b": 3})],
        "add_or_reset": [(["a"], update) for update in ("RESET", "b")],
        "keep_best_chunks": [([PAGE], [PAGE, Document("a", metadata={"score": 1})])],
        "edit_plan": [
            (["a", "b"], {"op": "append", "items": ["c"]}),
            *((["a", "b"], {"op": "move", "source": at, "target": 0}) for at in (1, 5)),
        ],
        "put_sections": [([], support.Section(title="t"))],
        "record_call": [
            ({"f": {"calls": 1, "failures": 0}}, {"tool": "f", "status": status})
            for status in ("ok", "error")
        ],
        "summarise_when_long": [([{"content": "x" * size}], []) for size in (1, 4001)],
        "latest_approvals": [([NO], [YES])],
        "spend_budget": [({}, cost) for cost in (1.0, 51.0)],
    },
    pipelines: {
        "merge_config": [NESTED],
        "index_rows": [({"k": ["1"]}, [{"table": "k", "id": "2"}])],
        "collect_batches": [({"a": [1]}, {"a": [2]})],
        "update_jobs": [({}, {"j": {"status": "failed", "attempts": 7}})],
        "apply_ops": [(["a"], {"op": op, "value": "a"}) for op in ("append", "remove", "keep")],
        "same_or_fail": [(None, "a")],
        "merge_ai_turns": [([CALLING], [AIMessage("more"), HUMAN])],
    },
    everyday: {
        "deep_merge": [NESTED],
        "shallow_copy_merge": [NESTED],
        "group": [({"a": [1]}, {"a": [2]})],
        "tally": [(defaultdict(int), {"a": 1})],
        "trim_in_place": [([], "a"), (["a"] * 50, "b")],
        "stack": [(["a"], update) for update in (None, "pop", "b")],
        "stack_in_place": [(["a"], "b"), (["a"], "__undo__")],
        "upsert_tasks": [
            ([everyday.Task(id=1)], [everyday.Task(id=1, status="done"), everyday.Task(id=2)])
        ],
        "assign_message_ids": [([], [HUMAN, HUMAN.model_copy(update={"id": None})])],
    },
    agents: {
        "reduce_docs": [([PAGE], "delete"), ([PAGE], [PAGE, OTHER_PAGE])],
        "rank_docs": [([PAGE], [OTHER_PAGE])],
        "override_or_add": [([1], [2]), ([1], {"type": "override", "value": [2]})],
        "patch_settings": [({"a": 1}, update) for update in (None, {"b": 2}, {"__replace__": 1})],
        "note_failures": [(agents.Plan(steps=[RUNNING]), step) for step in (RUNNING, FAILED)],
        "shorten_tool_output": [([], [HUMAN, ToolMessage("x" * 2001, tool_call_id="c")])],
        "charge": [(agents.Budget(), cents) for cents in (1, 10_001)],
    },
    loose: {
        "add_or_clear": [(["a"], ["b"]), (["a"], [loose.CLEAR, "b"])],
        "add_or_clear_in_place": [(["a"], ["b"]), (["a"], [loose.CLEAR])],
        "bounded_history": [([{}] * length, [{}]) for length in (1, 100)],
        "upsert_records": [([{"id": 1}], [{"id": 1, "seen": True}, {"id": 2}])],
        "newest_version": [({}, {"version": 1}), ({"version": 2}, {"version": 1})],
        "default_role": [([], [{}])],
        "touch_metadata": [({}, {"status": status}) for status in ("draft", "approved")],
        "mean_as_pair": [((1.0, 1), 2.0), ([1.0, 1], 2.0)],
        "keep_last_twenty": [([], [0] * length) for length in (1, 21)],
        "graft": [(TREE, loose.Node(name)) for name in ("twig", "bud")],
    },
    services: {
        "add_to_cart": [([MUG], [MUG, services.Line("cup", 1)])],
        "merge_tickets": [({1: CLOSED}, {1: ticket}) for ticket in (CLOSED, ESCALATED)],
        "unique_sources": [([PAGE], [PAGE, OTHER_PAGE])],
        "cite": [([], "a book"), ([], "https://example.com")],
        "run_command": [(["a"], "add b"), (["a"], "drop a")],
        "tag_human_turns": [([], [HUMAN, CALLING])],
        "add_row": [([[0] * length], 1) for length in (7, 8)],
    },
    assistants: {
        "dialog_stack": [(["hotel"], None), (["hotel"], "pop")],
        "one_active_todo": [([ACTIVE, DONE], [todo]) for todo in (DONE, ACTIVE)],
        "merge_files": [(None, {"a": ""}), ({"a": ""}, None), ({"a": ""}, {"b": ""})],
        "merge_small_into_large": [({"z": 0}, dict.fromkeys(keys, 1)) for keys in ("a", "abcde")],
        "pooled_mean": [({"mean": 1.0, "n": n}, {"mean": 2.0, "n": n}) for n in (0, 1)],
        "learn": [(MEMORY, MEMORY)],
        "learn_shallowly": [(MEMORY, MEMORY)],
        "name_artifact": [({"a": ""}, (name, "")) for name in "ab"],
        "newer_note": [({}, {}), ({"updated_at": "2030-01-01"}, {"updated_at": "2030-01-02"})],
        "replace_by_id": [([HUMAN], [HumanMessage("edited", id=id)]) for id in "12"],
        "strip_tool_calls": [([], [HUMAN, CALLING])],
        "drop_usage": [([], [AIMessage("", response_metadata={"token_usage": {}})])],
        "nested_usage": [({"m": {"in": 1}}, {"m": {"in": 1}})],
    },
    research: {
        "best_hit_per_url": [([LOW], [HIGH, LOW])],
        "clamp_scores": [([], [LOW, HIGH])],
        "mark_done": [({"t": {"a"}}, ("t", "a", done)) for done in (False, True)],
        "bounded_cache": [(dict.fromkeys(range(size), ""), ("k", "")) for size in (1, 32)],
        "merge_lists_and_values": [({"a": [1]}, {"a": [2], "b": 3})],
        "settle_review": [(None, research.Review(verdict)) for verdict in ("accept", "reject")],
        "join_reviews": [
            (old, research.Review("accept")) for old in (None, research.Review("revise"))
        ],
        "value_range": [(None, 1), ((0, 2), 1)],
        "drain_queue": [(deque(), 1), (deque(), "next"), (deque([1]), "next")],
    },
}
ROWS = [
    pytest.param(module, name, examples, id=name)
    for module, table in EXAMPLES.items()
    for name, examples in table.items()
]


def changes_its_arguments(reducer, example):
    markers = {id(it): it for it in (corners.DELETE, corners.RESET)}
    given = [copy.deepcopy(argument, dict(markers)) for argument in example]
    before = repr(given)
    reducer(*given)
    return repr(given) != before


@pytest.mark.parametrize(("module", "name", "examples"), ROWS)
def test_examples_bear_out_the_label_on_mutation(module, name, examples):
    changed = [changes_its_arguments(getattr(module, name), example) for example in examples]
    label = module.label.statuses(name)[LAWS.index("no-mutation")]
    assert label == ("broken" if any(changed) else "holds")
