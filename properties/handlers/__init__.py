"""Error handlers, and the graph defaults.

strategy.py      draws graphs in which nodes fail and handlers take over, with and without defaults
defaults.py      checks whom the defaults reach, and what overrides them
in_superstep.py  checks what a handler sees, its siblings, and where the graph goes next
invocation.py    checks when a handler runs, what it is told, and what becomes of the failure
unhandled.py     checks failures that no handler takes
"""
