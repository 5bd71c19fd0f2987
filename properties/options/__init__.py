"""Call options that must not change the outcome.

strategy.py draws any graph, to be run twice with one option changed. The clause that compares the
two runs judges every suite, so it is in `invariants/two_runs.py`.
"""
