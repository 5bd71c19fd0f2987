"""`bad_adapter.py MODE GOOD`: answers GOOD cases properly, and then misbehaves.

Its engine swallows every failure. It notes its own process and a child's in the file `pids`.
"""

import json
import os
import subprocess
import sys
import time

MODE, GOOD = sys.argv[1], int(sys.argv[2])
EVERYTHING = ["store", "retry"]


def say(type, **fields):
    print(json.dumps({"type": type, **fields}), flush=True)


def forever(stream, text):
    while True:
        stream.write(text)


def hello():
    fields = {"protocol": 1, "name": "reference", "version": "0", "capabilities": EVERYTHING}
    changes = {
        "newer": {"protocol": 2, "novelty": 1},
        "own-profile": {"profile": "langgraph-js"},
        "odd-capability": {"capabilities": ["teleport"]},
        "no-store": {"capabilities": ["retry"]},
    }
    if MODE == "unavailable":
        say("unavailable", message="the engine is missing; install it")
    elif MODE == "banner":
        print("Welcome to my engine", flush=True)
    elif MODE != "mute":
        say("hello", **fields | changes.get(MODE, {}))


def history(scenario):
    yield {"event": "call-began", "action": "start", "scripted": 0, "thread": "t"}
    for id, node in enumerate(scenario["graph"]["nodes"], 1):
        name = node["name"]
        where = {"label": name, "node": name, "scope": "t", "step": id}
        yield {"event": "began", "id": id, "role": "node", **where}
        fault = next((step["error"] for step in node["steps"] if step["do"] == "fail"), None)
        yield {"event": "ended", "id": id, "how": "raised" if fault else "returned", "fault": fault}
    yield {"event": "call-ended", "how": "returned"}
    if scenario["store"]:
        yield {"event": "snapshot"}


def answer(case, events):
    for seq, event in enumerate(events):
        say("event", case=case, event={"seq": seq, "at": 0, **event})
    say("end", case=case)


def misbehave(case, events):
    print("my last words", file=sys.stderr, flush=True)
    logged = json.dumps(
        {
            "type": "event",
            "case": case,
            "event": {"event": "logged", "seq": 0, "at": 0, "message": ""},
        }
    )
    {
        "garbage": lambda: os.write(1, b"\xff\x1b[2J{{{\n"),
        "logs": lambda: print("Retrying task in 500ms", flush=True),
        "logs-json": lambda: print('{"level": "warn"}', flush=True),
        "dies": lambda: sys.exit(7),
        "dies-mid-line": lambda: (os.write(1, b'{"type": "ev'), os._exit(0)),
        "hangs": lambda: (open("hanging", "w").close(), time.sleep(600)),
        "long-line": lambda: forever(sys.stdout, "flood " * 2**13),
        "many-events": lambda: forever(sys.stdout, f"{logged}\n" * 100),
        "floods-stderr": lambda: forever(sys.stderr, "noise\n" * 2**14),
        "wrong-case": lambda: answer(case + 1000, events),
        "empty": lambda: answer(case, []),
        "unfinished": lambda: answer(case, events[:-2]),
        "stranger": lambda: answer(case, [events[0], *events[2:]]),
        "unknown-field": lambda: answer(case, [events[0] | {"mood": "fine"}]),
        "errors": lambda: say("error", case=case, message="my own bug"),
        "refuses": lambda: say("unsupported", case=case, reason="not today"),
    }[MODE]()


with open("pids", "a") as pids:
    print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid, file=pids)
for request in map(json.loads, sys.stdin.buffer):
    if request["type"] == "hello":
        hello()
    else:
        act = answer if request["case"] <= GOOD else misbehave
        act(request["case"], list(history(request["scenario"])))
