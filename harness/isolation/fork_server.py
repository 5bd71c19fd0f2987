"""Stands in for `python SCRIPT ...` or `python -m MODULE ...`, where that is an MCP server.

It imports the SDK once, which is most of what a start costs. For each pair of descriptors that it
is sent it forks, and the fork runs the server from its first line, with them as input and output.
It is run as a script by the user's own Python, which need not have stepstorm.
"""

import os
import sys

_SDK = ("mcp.server.fastmcp", "mcp.server.stdio", "anyio._backends._asyncio", "rich.logging")


def main() -> None:
    is_module = sys.argv[1] == "-m"
    del sys.argv[: 2 if is_module else 1]
    target = sys.argv[0]
    del sys.path[: not getattr(sys.flags, "safe_path", False)]  # It is this file's folder.

    import gc
    import runpy
    import signal
    import socket
    from contextlib import suppress
    from importlib import import_module

    source = b"import mcp"
    with suppress(OSError), open(f"{target}.py" if is_module else target, "rb") as script:
        source = script.read()
    for name in (*_SDK * (b"mcp" in source), *["fastmcp"] * (b"from fastmcp" in source)):
        with suppress(Exception):  # The server will meet the same error, if it needs the module.
            import_module(name)
    sys.path.insert(0, os.getcwd() if is_module else os.path.dirname(os.path.realpath(target)))
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as line:
        while True:
            if not (descriptors := socket.recv_fds(line, 1, 2)[1]):
                return
            if os.fork() == 0:
                break
            for descriptor in descriptors:
                os.close(descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)  # The original stays open, to tell when the process is gone.
        os.set_inheritable(descriptor, False)
    if is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(os.path.abspath(target), run_name="__main__")


if __name__ == "__main__":
    main()
