"""However a node copies a list into the key that it came from, lint says so, and only then.

The labels are model-labelled. A real run bears each out: an echo leaves some id in the list twice.
"""

import heapq
import itertools
import operator
from dataclasses import dataclass, replace
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import HumanMessage, convert_to_messages
from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.graph.message import add_messages
from langgraph.types import Command, Overwrite, Send
from pydantic import BaseModel

import stepstorm

KEEP = 3


@dataclass
class Note:
    id: str
    seen: bool = False


class Page(BaseModel):
    id: str
    rank: int = 0


class State(TypedDict, total=False):
    words: Annotated[list[str], operator.add]
    rows: Annotated[list[dict], operator.add]
    notes: Annotated[list[Note], operator.add]
    pages: Annotated[list[Page], operator.add]
    unique: Annotated[list[str], lambda old, new: list(dict.fromkeys(old + new))]
    messages: Annotated[list, add_messages]
    other: Annotated[list, operator.add]
    fresh: list[str]


def fill(state):
    return {
        "words": ["a", "b"],
        "rows": [{"id": "a", "score": 1}, {"id": "b", "score": 2}],
        "notes": [Note("a")],
        "pages": [Page(id="a")],
        "unique": ["a"],
        "messages": ["a"],
        "fresh": ["x", "y"],
    }


def cited_sources(state):
    used = []
    for row in state["rows"]:
        if row["id"] in "an answer":
            used.append(row)
    return {"rows": used}


def unique_by_id(state):
    seen = {}
    for row in state["rows"]:
        if row["id"] not in seen:
            seen[row["id"]] = row
    return {"rows": list(seen.values())}


def first_of_each(state):
    seen = {}
    for row in state["rows"]:
        seen.setdefault(row["id"], row)
    return {"rows": [*seen.values()]}


def scored_in_place(state):
    done = []
    for row in state.get("rows") or []:
        row["score"] = 3
        done += [row]
    return {"rows": done}


def scored_copies(state):
    done = []
    for row in state["rows"]:
        copy = dict(row)
        copy["score"] = 3
        done.append(copy)
    return {"rows": done}


def reranked(state):
    scored = [(len(row), row) for row in state["rows"]]
    scored.sort(key=lambda pair: pair[0])
    return {"rows": [row for _, row in scored[:KEEP]]}


def takes_the_next(state):
    queue = list(state["words"])
    queue.pop(0)
    return {"words": queue}


def takes_the_head(state):
    head, *rest = state["words"]
    return Command(update={"words": rest, "other": [head]})


def best(rows):
    return heapq.nlargest(1, rows, key=len)


def adds_and_returns_the_end(state):
    words = state["words"].copy()
    before = len(words)
    words.append("c")
    words.extend(state["fresh"])
    return {"words": words[before:]}


def skips_what_is_known(state):
    known, found = set(state["words"]), []
    for word in state["fresh"]:
        if word not in known:
            found.append(word)
    return {"words": found}


def starts_afresh(state):
    words = list(state["words"])
    words.clear()
    words.append("c")
    return {"words": words}


INNER = StateGraph(State).add_node("c", lambda s: {"words": ["c"]}).add_edge(START, "c").compile()
ECHOES = [
    cited_sources,
    unique_by_id,
    first_of_each,
    scored_in_place,
    scored_copies,
    reranked,
    takes_the_next,
    takes_the_head,
    lambda s: {"words": [word for word in s["words"] if word != "a"]},
    lambda s: {"words": list(filter(None, s["words"]))},
    lambda s: {"words": list({word for word in s["words"] if word})},
    lambda s: {"words": list(dict.fromkeys(s["words"]))},
    lambda s: {"words": s["words"][:1]},
    lambda s: {"words": s["words"][-KEEP:]},
    lambda s: {"words": s["words"][::-1]},
    lambda s: {"words": sorted(s["words"], reverse=True)[:KEEP]},
    lambda s: {"words": [*s["words"], "c"][-KEEP:]},
    lambda s: {"words": (s["words"] + s["fresh"])[-10:]},
    lambda s: {"words": s["words"][1:] + s["fresh"]},
    lambda s: {"words": list(itertools.islice(itertools.chain(s["words"], s["fresh"]), 3))},
    lambda s: {"words": [word.strip().upper() for word in s["words"] if word.strip()]},
    lambda s: {"words": list(map(str, s["words"]))},
    lambda s: {"words": [word for word, x in zip(s["words"], s["fresh"], strict=True) if x]},
    lambda s: {"words": [word for n, word in enumerate(s["words"]) if n]},
    lambda s: {"words": [word if word else "none" for word in s["words"]]},
    lambda s: {"rows": best(s["rows"])},
    lambda s: {"rows": list({row["id"]: row for row in s["rows"]}.values())},
    lambda s: {"rows": [{**row, "score": 0} for row in s["rows"]]},
    lambda s: {"rows": [row | {"score": 0} for row in s["rows"]]},
    lambda s: {"notes": [replace(note, seen=True) for note in s["notes"]]},
    lambda s: {"pages": [page.model_copy(update={"rank": 1}) for page in s["pages"]]},
    lambda s: {"words": INNER.invoke({"words": s["words"][-1:]})["words"]},
]
# Each may be meant.
DOUBTFUL = [
    lambda s: {"words": [f"{word} news" for word in s["words"]]},
    lambda s: {"pages": list(map(lambda page: Page(id=page.id), s["pages"]))},  # noqa: C417
    lambda s: {"rows": [{**row, "try": 2} for row in s["rows"] if row["score"] < 2]},
]
LOOK_ALIKES = [
    adds_and_returns_the_end,
    skips_what_is_known,
    starts_afresh,
    lambda s: {"other": [word for word in s["words"] if word != "a"]},
    lambda s: {"words": [word for word in s["fresh"] if word not in s["words"]]},
    lambda s: {"words": [word for word in s["words"] + s["fresh"] if word not in s["words"]]},
    lambda s: {"words": [*s["words"], "c"][-1:]},
    lambda s: {"words": [", ".join(s["words"][-2:])]},
    lambda s: {"words": [s["words"][-1] + "!", s["words"][0].replace("a", "c")]},
    lambda s: {"words": [row["id"] * 2 for row in s["rows"]]},
    lambda s: {"words": [f"about {word}" for word in s["words"] if word > "a"]},
    lambda s: {"words": Overwrite(s["words"][:1])},
    lambda s: {"words": [INNER.invoke(s)["words"][-1]]},
    lambda s: {"words": INNER.invoke(s)["words"][len(s["words"]) :]},
    lambda s: {"words": [word for word in INNER.invoke(s)["words"] if word == "c"]},
    lambda s: {"rows": [{**s["rows"][-1], "id": "c"}]},
    lambda s: {"rows": [{"id": "c", "parts": s["rows"][:2]}]},
    lambda s: {"unique": [word for word in s["unique"] if word]},
    lambda s: {"messages": s["messages"][-1:]},
    lambda s: {"fresh": s["fresh"][:1]},
]


def each_word(state):
    return [Send("node", {"words": word, "id": n}) for n, word in enumerate(state["words"])]


def each_job(state):
    jobs = [{"word": word} for word in state["words"]]
    return [Send("node", job) for job in jobs]


def each_beside_the_state(state):
    return [Send("node", {**state, "word": word}) for word in state["words"]]


SENT_ECHOES = [
    (each_word, lambda job: {"words": [job["words"]]}),
    (each_job, lambda job: {"words": [job.get("word")]}),
    (each_beside_the_state, lambda job: {"words": [job["word"]]}),
    (lambda s: [Send("node", word) for word in s["words"][:KEEP]], lambda word: {"words": [word]}),
    (lambda s: [Send("node", Note(word)) for word in s["words"]], lambda it: {"words": [it.id]}),
    (lambda s: [Send("node", {"words": [word]}) for word in s["words"]], lambda job: job),
    (lambda s: [Send("node", {"words": [word]}) for word in s["words"]], INNER),
    (lambda s: Send("node", s["words"][-1]), lambda word: {"words": [word]}),
    (lambda s: Send("node", {"all": s["words"]}), lambda job: {"words": job["all"]}),
    (lambda s: [Send("node", row) for row in s["rows"]], lambda row: {"rows": [{**row, "n": 1}]}),
]
SENT_LOOK_ALIKES = [
    (each_word, lambda job: {"other": [job["words"]]}),
    (each_word, lambda job: {"words": [job["words"] + ".html"]}),
    (each_beside_the_state, lambda job: {"words": [f"saw {job['word']}"]}),
    (lambda s: [Send("node", {"words": x}) for x in s["fresh"]], lambda j: {"words": [j["words"]]}),
    (lambda s: Send("node", {"words": s["fresh"]}), lambda job: {"words": job["words"][:1]}),
    (lambda s: [Send("node", {"words": [x]}) for x in s["fresh"][:1]], INNER),
]


def judged(node, router=None):
    """Whether lint has a finding, whether it has advice, and whether a run repeats an item."""
    builder = StateGraph(State).add_node(fill).add_node("node", node).add_edge(START, "fill")
    if router:
        builder.add_conditional_edges("fill", router, ["node"])
    else:
        builder.add_edge("fill", "node")
    report, state = stepstorm.lint(builder), builder.compile().invoke({})
    ids = [[_id(it) for it in items] for key, items in state.items() if key != "other"]
    finding, advice = (
        any(it.check == "echoed-update" and not it.graph for it in found)
        for found in (report.findings, report.advice)
    )
    return finding, advice, any(len(set(own)) < len(own) for own in ids)


def _id(item):
    return item["id"] if isinstance(item, dict) else getattr(item, "id", item).lower()


@pytest.mark.parametrize(("router", "node"), [(None, it) for it in ECHOES] + SENT_ECHOES)
def test_an_echo_is_a_finding(router, node):
    assert judged(node, router) == (True, False, True)


@pytest.mark.parametrize("node", DOUBTFUL)
def test_what_may_be_meant_is_advice(node):
    assert judged(node)[:2] == (False, True)


@pytest.mark.parametrize(("router", "node"), [(None, it) for it in LOOK_ALIKES] + SENT_LOOK_ALIKES)
def test_a_look_alike_gets_no_remark(router, node):
    assert judged(node, router) == (False, False, False)


def test_a_delta_channel_s_messages_have_ids_and_so_are_not_doubled():
    def by_id(state, writes):
        new = convert_to_messages([message for write in writes for message in write])
        return [*state, *(it for it in new if it.id is None or it not in state)]

    class Chat(TypedDict):
        messages: Annotated[list, DeltaChannel(by_id)]

    builder = StateGraph(Chat).add_node("node", lambda state: state).add_edge(START, "node")
    assert stepstorm.lint(builder).advice == ()
    assert len(builder.compile().invoke({"messages": [HumanMessage("hi")]})["messages"]) == 1
