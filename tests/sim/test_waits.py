"""A wait is a deadlock only if the stacks show that nothing can end it.

Each case runs in a fresh process, since a thread that another test left could end any wait.
"""

import json
import subprocess
import sys

SCRIPT = """
import asyncio, json, queue, threading, types
from concurrent.futures import ThreadPoolExecutor
from stepstorm.harness.sim import Simulation, Stuck

def held():
    lock = threading.Lock()
    lock.acquire()
    return lock

def entering():
    with held():
        pass

def acquiring():
    owner = types.SimpleNamespace(locks={"a": held()})
    owner.locks["a"].acquire(True, -1)

def simple_queue():
    jobs = queue.SimpleQueue()
    jobs.get()

def beside_an_idle_pool():
    with ThreadPoolExecutor(1) as pool:
        thread = threading.Thread(target=lambda: pool.submit(int).result())
        thread.start()
        thread.join()
        entering()

def with_a_limit():
    lock = held()
    lock.acquire(timeout=1000)

def released_by_a_thread():
    lock = held()
    threading.Timer(0.4, lock.release).start()
    lock.acquire()

def before_its_caller_sets_it():
    event = threading.Event()
    ThreadPoolExecutor().submit(event.wait)
    event.set()

async def set_by_a_sibling():
    event = threading.Event()
    await asyncio.gather(asyncio.to_thread(event.wait), asyncio.to_thread(event.set))

async def beside_a_sibling():
    await asyncio.gather(asyncio.to_thread(threading.Event().wait), asyncio.to_thread(int))

async def beside_a_busy_task():
    async def poll():
        while True:
            await asyncio.sleep(0)
    await asyncio.gather(asyncio.to_thread(threading.Event().wait), poll())

async def set_after_a_sleep():
    event = threading.Event()
    asyncio.get_running_loop().call_later(1, event.set)
    await asyncio.to_thread(event.wait)

async def under_a_time_out():
    async with asyncio.timeout(1):
        await asyncio.to_thread(entering)

async def held_by_a_task():
    lock = threading.Lock()
    async def hold():
        with lock:
            await asyncio.sleep(1)
    await asyncio.gather(hold(), asyncio.to_thread(lambda: lock.acquire()))

async def event_in_a_job():
    await asyncio.to_thread(threading.Event().wait)

def empty_queue():
    queue.Queue().get()

def ending(name, expected):
    case = globals()[name]
    limit = 0.35 if expected == "blocked" else 60
    with Simulation(wall_clock=False, watchdog_seconds=limit) as sim:
        try:
            sim.run(case()) if asyncio.iscoroutinefunction(case) else sim.call(case)
        except Stuck as stuck:
            return stuck.kind
    return "returned"

print(json.dumps({name: ending(name, kind) for name, kind in json.loads(input()).items()}))
"""
ENDINGS = {
    "entering": "deadlock",
    "acquiring": "deadlock",
    "simple_queue": "deadlock",
    "empty_queue": "deadlock",
    "event_in_a_job": "deadlock",
    "beside_an_idle_pool": "deadlock",
    "with_a_limit": "blocked",
    "before_its_caller_sets_it": "blocked",
    "set_by_a_sibling": "returned",
    "under_a_time_out": "blocked",
    "beside_a_sibling": "deadlock",
    "beside_a_busy_task": "blocked",
    "set_after_a_sleep": "blocked",
    "held_by_a_task": "blocked",
    "released_by_a_thread": "returned",
}


def test_only_a_wait_that_nothing_can_end_is_a_deadlock(tmp_path):
    (script := tmp_path / "waits.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, script], input=json.dumps(ENDINGS), capture_output=True, text=True
    )
    assert done.stdout, done.stderr
    assert json.loads(done.stdout) == ENDINGS
