"""Tests users' reducers against the laws that replay relies on.

`discovery` finds them, and `run` gives each a fork. There `inputs` makes cases, `calls` applies
the reducer to them under the guard, and `checks` judges the results.
"""
