"""A check of the corpus's labels that owes nothing to the harness.

A reducer with branches has an example for each. It is labelled as changing its arguments if, and
only if, one of them shows that.
"""

import copy
from collections import defaultdict, deque

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from stepstorm.fixtures.reducers import agents, assistants, everyday, loose, research, services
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

EXAMPLES = {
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
    given = [copy.deepcopy(argument) for argument in example]
    before = repr(given)
    reducer(*given)
    return repr(given) != before


@pytest.mark.parametrize(("module", "name", "examples"), ROWS)
def test_examples_bear_out_the_label_on_mutation(module, name, examples):
    changed = [changes_its_arguments(getattr(module, name), example) for example in examples]
    label = module.label.statuses(name)[LAWS.index("no-mutation")]
    assert label == ("broken" if any(changed) else "holds")
