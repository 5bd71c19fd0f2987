"""Edges, routers, Sends and Commands, later turns, and streams.

strategy.py      draws graphs wired in every way, and clients that come back to a thread
entry_router.py  checks that a router on START is asked
inputs.py        checks what plain input, a Command and `update_state` do to a thread
routes.py        checks which tasks each superstep starts
streams.py       checks that streams show every write, once and in order
"""
