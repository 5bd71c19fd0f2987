"""How the writes of parallel nodes become the next state.

strategy.py  draws fan-outs whose branches finish in any order, through retries, pauses and crashes
clauses.py   checks that each write is applied once and in a fixed order, and that clashes raise
"""
