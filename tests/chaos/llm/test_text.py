"""The built-in model's text: its digest, and what a prompt asks for in words."""

import json

import pytest
from chaos_llm import CHAT, ask, chat, tool, user

from stepstorm.harness.chaos.choices import Choices, Step

WORDS = [
    ("Is this document relevant to the question? Answer yes or no.\n\nDoc: cats", ["no", "yes"]),
    (
        "Classify the ticket. Reply with one of: billing, tech, general.\nTicket: my card",
        ["billing", "general", "tech"],
    ),
    (
        "Review the essay. If it is good enough, respond with APPROVED. Otherwise give feedback.",
        ["APPROVED"],
    ),
    (
        "Categorize the following customer query into one of these categories: Technical, "
        "Billing, General. Query: hi",
        ["Billing", "General", "Technical"],
    ),
    (
        "Analyze the sentiment of the following customer query. Respond with either "
        "'Positive', 'Neutral', or 'Negative'. Query: hi",
        ["Negative", "Neutral", "Positive"],
    ),
    (
        "Classify the following text into one of the categories: News, Blog, Research, or "
        "Other.\n\nText:x\n\nCategory:",
        ["Blog", "News", "Other", "Research"],
    ),
    (
        "You are a router. Choose the best agent:\n- researcher: finds things\n- coder: "
        "writes code\n- FINISH: when done\nReturn only the name.",
        ["FINISH", "coder", "researcher"],
    ),
    (
        "If you or any of the other assistants have the final answer or deliverable, prefix "
        "your response with FINAL ANSWER so the team knows to stop.",
        ["FINAL ANSWER"],
    ),
    (
        "Given the conversation above, who should act next? Or should we FINISH? Select one "
        "of: ['FINISH', 'Researcher', 'Coder']",
        ["Coder", "FINISH", "Researcher"],
    ),
    ("Is this email spam? (yes/no)\nEmail: hello", ["no", "yes"]),
    ("Rate the answer on a scale from 1 to 10. Return only the number.", ["1", "10"]),
    (
        "Determine whether this email is SPAM or HAM. Only return the answer\nAnswer :",
        ["HAM", "SPAM"],
    ),
    (
        "Does the code pass review? Say PASS if so, or FAIL followed by the reasons.",
        ["FAIL", "PASS"],
    ),
    ("Classify the intent as refund, exchange or question.", ["exchange", "question", "refund"]),
    (
        "What is the user's intent? Options: order_status | cancel | other",
        ["cancel", "order_status", "other"],
    ),
    (
        "Decide what to do next.\n\n1. search - look it up\n2. answer - reply now\n\nRespond "
        "with a single word.",
        ["answer", "search"],
    ),
    (
        "Return 'vectorstore' if the question is about agents, otherwise return 'web_search'.",
        ["vectorstore", "web_search"],
    ),
    ("Grade the severity (low, medium, high) of this alert. One word.", ["high", "low", "medium"]),
    ("Is the question simple or complex? Answer with one word.", ["complex", "simple"]),
    ("You are a helpful assistant. Answer clearly, briefly and politely.", []),
    ("Summarize the following text in 3 sentences: the USA and NATO met.", []),
    ("Write a joke about cats", []),
    ("Never say 'sorry' or 'oops'.", []),
    ("Be kind. " * 200 + "Label each part 'Intro'. If it is ready, reply with DONE.", ["DONE"]),
    (
        "Answer the question based on the context. If you don't know, say that you don't "
        "know.\nContext: It was red, green or blue.",
        [],
    ),
    ("You are a support agent for ACME. Respond in a friendly, helpful tone.", []),
]


@pytest.mark.parametrize(("prompt", "words"), WORDS, ids=lambda it: str(it)[:30])
def test_the_words_that_a_prompt_asks_for_are_choices(prompt, words):
    chat(prompt, choices := Choices())
    assert sorted({it for each in choices.offered.values() for it in each} - {"(text)"}) == words


def test_a_reflection_loop_goes_round_once():
    choices, said = Choices(), []
    for step in range(2):
        choices.step = Step("review", step)
        said.append(chat("If it is good, respond with APPROVED.", choices)["content"])
    assert ["APPROVED" in text for text in said] == [False, True]


def shape(value):
    if isinstance(value, dict):
        return {key: shape(part) for key, part in value.items()}
    if isinstance(value, list):
        return [shape(value[0])]
    return str if str(value).startswith("example") else value


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Give JSON with a single key 'score'. Give a score 'yes' or 'no'.", {"score": "yes"}),
        (
            "Return JSON with one key, ok, that is 'yes' or 'no'. And a key, why.",
            {"ok": "yes", "why": str},
        ),
        (
            'Respond in JSON: {"a": "x" | "y", "b": true/false, "score": 0.0-1.0}',
            {"a": "x", "b": True, "score": 1},
        ),
        ('Output JSON like {"steps": [{"title": "..."}, ...]}', {"steps": [{"title": str}]}),
        (
            'Return JSON:\n{\n"score": <int>, // 1-5\n// More:\n"why": "<text>"\n}',
            {"score": 5, "why": str},
        ),
        ("Reply as {'intent': 'buy|sell', 'amount': number}", {"intent": "buy", "amount": 25}),
        ("Return JSON with keys: age (integer), skills (a list).", {"age": 30, "skills": [str]}),
        (
            'Format it as JSON with these keys:\n- "query": What\n- "why": Why',
            {"query": str, "why": str},
        ),
        ('Order: {"id": 5}. Return JSON with the field "ok" (boolean).', {"ok": True}),
        ('Return a JSON list of objects with "title".', [{"title": str}]),
        ("Return a JSON array of 3 queries.", [str]),
        ("Return a JSON object.", {"example": str}),
        (
            'Output JSON. Not {"properties": {"foo": {}}} but {"properties": {"n": {"const": 1}}}',
            {"n": 1},
        ),
    ],
)
def test_json_that_a_prompt_asks_for(prompt, expected):
    assert shape(json.loads(chat(prompt)["content"])) == expected


@pytest.mark.parametrize(
    ("messages", "start"),
    [
        ("Write a SQLite query for the question.", "SELECT 1"),
        ("Write Python code in a ``` block.", "```python\nprint(1)"),
        ("Put your answer in <answer></answer> tags.", "<answer>This is"),
        ("Use this format:\nThought: ...\nFinal Answer: ...", "Final Answer: This is"),
        ("Do not output JSON.", "This is"),
        ([user("Return JSON with the key 'a'."), {"role": "assistant", "content": "{"}], '"a": '),
    ],
)
def test_text_in_the_form_that_is_asked_for(messages, start):
    assert chat(messages)["content"].startswith(start)


def whole_answers(text):
    body = {"model": "m", "messages": [user(text)]}
    return [ask(CHAT, body | more).body for more in ({}, {"tools": [tool("a")], "stream": True})]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2026-12-31T23:59:59.123456+00:00", "2027-01-01T00:00:01+00:00"),
        ("Thu Dec 31, 2026 at 11 PM", "Fri Jan 1, 2027 at 1 AM"),
        ("31st of December 2026, 12/31/26", "1st of January 2027, 1/1/27"),
        ("run-3f2b8c1e-9a4d-4e6f-8b1a-2c3d4e5f6a7b", "run-aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee"),
        ("ticket_beef took 0.53 s, 120 ms", "ticket_09a1 took 2.5 s, 9 ms"),
        ("['cats', 'dogs']", "['dogs', 'cats']"),
    ],
)
def test_ids_times_and_order_change_nothing(one, other):
    assert whole_answers(f"Note: {one}") == whole_answers(f"Note: {other}")


@pytest.mark.parametrize(
    "other", ["cats, total 30", "cats, dogs, dogs, total 30", "cats, dogs, total 20"]
)
def test_lost_or_doubled_work_shows_in_the_text_and_in_what_is_made_of_it(other):
    texts = [chat(it)["content"] for it in ("cats, dogs, total 30", other)]
    assert texts[0] != texts[1]
    assert chat(texts[0]) != chat(texts[1])
