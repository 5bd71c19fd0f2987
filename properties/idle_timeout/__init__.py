"""Run and idle timeouts.

strategy.py      draws nodes that work, show progress, hang or block, under run and idle limits
early_writes.py  checks the writes that an attempt makes before it returns
firing.py        checks when a timeout fires, and what resets the idle clock
results.py       checks the error, and that a timed-out attempt leaves nothing behind
validity.py      checks which timeouts are accepted, and code that a timer cannot interrupt

When a timeout was due is worked out in `shared/checks/deadlines.py`.
"""
