"""An entrypoint awaits one task, under max_concurrency=1.

Expected: the run returns the task's result.
Observed: it hangs.
"""

import asyncio
import os
import sys
from contextlib import nullcontext

from langgraph.func import entrypoint, task

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

workaround = "--workaround" in sys.argv
slots = asyncio.Semaphore(1) if workaround else nullcontext()


@task
async def fetch(url):
    async with slots:
        return f"the page at {url}"


@entrypoint()
async def graph(url):
    return await fetch(url)


config = {} if workaround else {"max_concurrency": 1}
try:
    print(asyncio.run(asyncio.wait_for(graph.ainvoke("/prices", config), 30 if workaround else 1)))
except TimeoutError:
    print("the run hangs")
    sys.exit(1)
sys.exit(0)
