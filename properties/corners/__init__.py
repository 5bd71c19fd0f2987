"""Paths of an engine that the other suites pass by. Every suite's clauses judge them.

strategy.py  draws one small graph for each such path
clauses.py   checks that a cache tells one Send from another
"""
