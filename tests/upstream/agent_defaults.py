"""Which mishaps leave a thread of each library's default agent unusable.

It prints a row for each library. The model is a loopback server that refuses, as OpenAI does, a
history in which a tool call has no answer or a result has no call.
"""

import asyncio
import contextlib
import json
import os
import threading
import uuid
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer

os.environ["LANGSMITH_TRACING"] = "false"
MISHAPS = ("stop", "error", "interrupt", "not-json", "unknown-tool", "doubled", "doubled-hand-off")


def is_refused(messages):
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return True
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return True
        else:
            waiting = {call["id"] for call in message.get("tool_calls", ())}
    return bool(waiting)


class Model(BaseHTTPRequestHandler):
    """The person's first message names the mishap, which comes once."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        said = [it for it in body["messages"] if it["role"] != "system"]
        message = {"role": "assistant", "content": "Done."}
        if len(said) == 1:
            mishap, tools = said[0]["content"], [it["function"]["name"] for it in body["tools"]]
            hand_off = next((it for it in tools if it.startswith("transfer_to")), "work")
            name = {"unknown-tool": "absent", "doubled-hand-off": hand_off}.get(mishap, "work")
            text = '{"mishap": "' if mishap == "not-json" else json.dumps({"mishap": mishap})
            call = {"type": "function", "function": {"name": name, "arguments": text}}
            ids = [uuid.uuid4().hex for _ in range(1 + mishap.startswith("doubled"))]
            message |= {"content": None, "tool_calls": [call | {"id": id} for id in ids]}
        answer = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        refused = is_refused(body["messages"])
        self.send_response(400 if refused else 200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"error": {}} if refused else answer).encode())

    def log_message(self, *_):
        pass


def agents(url, stop):
    from deepagents import create_deep_agent
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.prebuilt import create_react_agent
    from langgraph.types import interrupt
    from langgraph_supervisor import create_supervisor
    from langgraph_swarm import create_handoff_tool, create_swarm

    async def work(mishap: str) -> str:
        """Do the work."""
        if mishap == "stop":
            stop()
            await asyncio.Event().wait()
        if mishap == "error":
            raise ConnectionError
        return interrupt("May I?") if mishap == "interrupt" else "Worked."

    model = ChatOpenAI(model="gpt-4.1", base_url=url, api_key="none", max_retries=0)
    other = create_agent(model, [work], name="other")
    desk = create_agent(model, [work, create_handoff_tool(agent_name="other")], name="desk")
    saved = {"checkpointer": InMemorySaver()}
    return {
        "create_agent": create_agent(model, [work], **saved),
        "create_react_agent": create_react_agent(model, [work], **saved),
        "swarm": create_swarm([desk, other], default_active_agent="desk").compile(**saved),
        "supervisor": create_supervisor([other], model=model, tools=[work]).compile(**saved),
        "deepagents": create_deep_agent(model, [work], **saved),
    }


async def broken_by(url):
    runs = []

    async def works(graph, text, thread):
        config = {"configurable": {"thread_id": thread}}
        runs.append(asyncio.create_task(graph.ainvoke({"messages": [("user", text)]}, config)))
        await asyncio.wait(runs[-1:])
        return not runs[-1].cancelled() and not runs[-1].exception()

    table = {}
    for name, graph in agents(url, lambda: runs[-1].cancel()).items():
        table[name] = []
        for mishap in MISHAPS:
            turns = [await works(graph, it, name + mishap) for it in (mishap, *["Hello?"] * 3)]
            table[name] += [] if any(turns[-2:]) else [mishap]
    return table


def main():
    with HTTPServer(("127.0.0.1", 0), Model) as server, contextlib.ExitStack() as stack:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        return asyncio.run(broken_by(f"http://127.0.0.1:{server.server_port}/v1"))


if __name__ == "__main__":
    for library, mishaps in main().items():
        print(f"{library:<20}{', '.join(mishaps) or 'none'}")
