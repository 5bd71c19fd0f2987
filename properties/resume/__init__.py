"""Resuming after a crash, an abort, an interrupt or a failure.

strategy.py  draws graphs whose failures are under way when the call is stopped
answers.py   checks that a resume delivers its answer
failures.py  checks which nodes and handlers run again, and the error that a handler gets

That saved work is neither lost nor redone is checked for every suite, in `invariants/`.
"""
