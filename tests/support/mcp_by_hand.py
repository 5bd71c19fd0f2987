"""A small MCP server without the SDK, which starts at once. It notes what it does in `notes`."""

import json
import os
import sys

TOOLS = [
    {"name": "price", "annotations": {"readOnlyHint": True}},
    *({"name": name} for name in ("pay", "count", "confirm", "die")),
]


def note(word):
    with open("notes", "a") as notes:
        print(word, os.getpid(), file=notes)


def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, calls):
    if name == "die":
        sys.exit("out of order")
    if name == "confirm":
        say(id="q", method="ping")
        input()
    note(name)
    say(method="notifications/message", params={"level": "info", "data": name})
    return {"content": [{"type": "text", "text": str(calls if name == "count" else name)}]}


def main():
    note("start")
    calls = 0
    for asked in map(json.loads, sys.stdin):
        method, params = asked["method"], asked.get("params")
        if method == "initialize":
            about = {"capabilities": {}, "serverInfo": {"name": "shop", "version": "1"}}
            say(id=asked["id"], result={"protocolVersion": params["protocolVersion"], **about})
        elif method == "tools/list":
            tools = [{"inputSchema": {"type": "object"}, **tool} for tool in TOOLS]
            say(id=asked["id"], result={"tools": tools})
        elif method == "tools/call":
            calls += 1
            say(id=asked["id"], result=call(params["name"], calls))
    if "--linger" in sys.argv:
        os.system("sleep 600")


if __name__ == "__main__":
    main()
