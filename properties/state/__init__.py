"""State schemas and return values.

strategy.py      draws schemas of each kind, keys of each kind, and return values good and bad
returns.py       checks what a node may return
schemas.py       checks what state, input and output schemas let in and let out
special_keys.py  checks untracked values, messages and the run's context
"""
