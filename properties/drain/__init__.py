"""Graceful shutdown.

strategy.py  draws runs that are asked to drain, by the client or by one of their own nodes
stopping.py  checks that the run stops between supersteps, and can be resumed
ties.py      checks drains that come early, or meet an interrupt, a breakpoint or the limit
requests.py  finds the drain requests in a history, for both
"""
