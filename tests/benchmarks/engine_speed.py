"""The reference engine's speed beside LangGraph's, and how its costs grow with the work."""

import asyncio
import gc
import logging
import math
import os
import statistics
import time
import tracemalloc
from itertools import starmap

from . import results
from .engine_workloads import ENGINES, WORKLOADS, play
from .leaping_loop import LeapingLoop

# Each workload's size, and how many rounds it gets.
COMPARED = {
    "chain": (10, 21),
    "retry, timeout, handler": (5, 21),
    "Send": (1_000, 11),
    "loop": (1_000, 11),
    "three timeouts, handler": (5, 11),
    "chain, sync": (10, 5),
    "Send, sync": (1_000, 3),
    "loop, sync": (1_000, 3),
}
GROWN = {
    "Send": 11,
    "loop": 7,
    "chain": 5,
    "static fan-out": 5,
    "Send with retries": 5,
    "Send with a resume": 5,
    "appending loop": 1,
}
SIZES = (1_000, 10_000)
_BATCH_SECONDS = 0.1


def seconds(name, engine, size, runs=1):
    """Mean CPU seconds to build and run a workload, with the garbage collector on."""
    workload = WORKLOADS[name]

    async def batch():
        started = time.process_time()
        states = [await play(workload, ENGINES[engine], size) for _ in range(runs)]
        spent = time.process_time() - started
        assert states == [workload.expected(size)] * runs, f"{engine} got {name!r} wrong"
        return spent / runs

    gc.collect()
    with asyncio.Runner(loop_factory=LeapingLoop if workload.waits else None) as runner:
        return runner.run(batch())


def peak_bytes(name, engine, size):
    tracemalloc.start()
    try:
        seconds(name, engine, size)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def interleaved(name, sides, rounds):
    """Samples for each (engine, size). They take turns, so that all meet the same machine."""
    warm_ups = [seconds(name, *side) for side in sides]
    runs = [math.ceil(_BATCH_SECONDS / warm_up) for warm_up in warm_ups]
    turns = [
        [seconds(name, *side, count) for side, count in zip(sides, runs, strict=True)]
        for _ in range(rounds)
    ]
    return list(zip(*turns, strict=True))


def median_ratio(numerators, denominators):
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def compare(name, size, rounds):
    ours, theirs = interleaved(name, [("reference", size), ("langgraph", size)], rounds)
    return {
        "workload": name,
        "size": size,
        "seconds": {"reference": ours, "langgraph": theirs},
        "ratio": median_ratio(theirs, ours),
    }


def grow(name, rounds):
    small, large = interleaved(name, [("reference", size) for size in SIZES], rounds)
    peaks = [peak_bytes(name, "reference", size) for size in SIZES]
    memory = {"peak_bytes": peaks, "memory_ratio": peaks[1] / peaks[0]}
    return {**_growth(name, "reference", small, large), **memory}


def grow_langgraph(name):
    """Once, and without tracing memory: that alone would take a minute."""
    return _growth(name, "langgraph", *([seconds(name, "langgraph", size)] for size in SIZES))


def _growth(name, engine, small, large):
    return {
        "workload": name,
        "engine": engine,
        "sizes": SIZES,
        "seconds": [small, large],
        "time_ratio": median_ratio(large, small),
    }


def _millis(samples):
    return f"{statistics.median(samples) * 1e3:.2f}"


def print_comparison(row):
    ours, theirs = map(_millis, row["seconds"].values())
    print(f"{row['workload']:<26}{row['size']:>7}{ours:>11}{theirs:>11}{row['ratio']:>8.1f}")


def print_growth(row):
    label = f"{row['workload']} ({row['engine']})"
    times = "".join(f"{_millis(samples):>10}" for samples in row["seconds"])
    line = f"{label:<32}{times}{row['time_ratio']:>7.1f}"
    if peaks := row.get("peak_bytes"):
        line += f"{peaks[0] / 1e6:>9.2f}{peaks[1] / 1e6:>9.2f}{row['memory_ratio']:>7.1f}"
    print(line)


def main():
    os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
    # Both engines log a retry, but at different levels: neither is to pay for printing it.
    logging.disable(logging.WARNING)
    # Or each full collection would walk all of LangGraph's modules, whichever engine caused it.
    gc.freeze()

    print(
        f"{'CPU ms to build and run':<26}{'size':>7}{'reference':>11}{'langgraph':>11}{'ratio':>8}"
    )
    comparisons = [compare(name, *plan) for name, plan in COMPARED.items()]
    for row in comparisons:
        print_comparison(row)

    title = f"From {SIZES[0]:,} to {SIZES[1]:,}"
    print(f"\n{title:<32}{'CPU ms':>20}{'ratio':>7}{'peak MB':>18}{'ratio':>7}")
    growths = [*starmap(grow, GROWN.items()), grow_langgraph("Send")]
    for row in growths:
        print_growth(row)
    results.save("engine-speed", {"comparisons": comparisons, "growths": growths})


if __name__ == "__main__":
    main()
