"""What crosses the border between a subgraph and its parent.

strategy.py  draws subgraphs that fail, pause, drain or send Commands up, under parents' policies
clauses.py   checks errors, retries, defaults, Commands and shared reducers at that border
"""
