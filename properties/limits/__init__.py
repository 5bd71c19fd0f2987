"""The recursion limit and the node cache.

strategy.py   draws loops that end near the limit, and calls that repeat an input
caching.py    checks when a cached result is reused
recursion.py  checks where the limit falls, and the numbers of the supersteps
"""
