"""The functional API.

strategy.py  draws nodes and entrypoints that call tasks, which may fail, time out or interrupt
clauses.py   checks the tasks' policies, their results, and their errors in the caller
"""
