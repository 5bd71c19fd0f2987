"""The built-in model, asked directly or behind a loopback server."""

import json
from contextlib import contextmanager

from loopback import answering

from stepstorm.harness.chaos import llm
from stepstorm.harness.chaos.choices import Choices, Step
from stepstorm.harness.chaos.llm.spoiling import spoiled
from stepstorm.harness.chaos.wire.messages import Request

URL = "http://127.0.0.1:9"
CHAT = "/v1/chat/completions"


def request(path, body, base=URL, **headers):
    return Request("POST", base + path, headers, json.dumps(body).encode())


def ask(path, body, choices=None, base=URL):
    return llm.answer(request(path, body, base), choices or Choices())


def user(text):
    return {"role": "user", "content": text}


def tool(name, description="", /, **properties):
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def chat(messages, choices=None, **more):
    """The assistant's message."""
    messages = [user(messages)] if isinstance(messages, str) else messages
    answer = ask(CHAT, {"model": "gpt-4o", "messages": messages, **more}, choices)
    assert answer.status == 200, answer.body
    return json.loads(answer.body)["choices"][0]["message"]


class Served:
    """Each request is in a superstep of its own."""

    def __init__(self):
        self.url = ""
        self.reset()

    def reset(self, taken=None, fault=()):
        self.fault = fault
        self.choices, self.called, self.requests = Choices(taken or {}), [], 0

    def __call__(self, handler):
        headers = {name.lower(): value for name, value in handler.headers.items()}
        asked = Request(handler.command, self.url + handler.path, headers, handler.body)
        self.requests += 1
        if self.requests > 50:
            return 400, [], b"The loop does not end."
        self.choices.step = Step("node", self.requests)
        answer = llm.answer(asked, self.choices)
        if self.fault:
            normal = llm.chat_in(asked, answer)
            answer = normal.answered_with(spoiled(normal, *self.fault))
        self.called += llm.tools_in(asked, answer).called
        return answer.status, answer.headers.items(), answer.body


@contextmanager
def served():
    with answering(model := Served()) as model.url:
        yield model
