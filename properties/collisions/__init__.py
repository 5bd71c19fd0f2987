"""Small graphs in which a few features are made to meet. Every suite's clauses judge them.

strategy.py        weights the generators of the other files
interrupts.py      draws several interrupts, side by side or at several depths
reentry.py         draws functions that are entered again, by a retry and a resume
stops.py           draws two ways of stopping at once
superstep_ends.py  draws clashing writes, joins, breakpoints and Commands to a parent
"""
