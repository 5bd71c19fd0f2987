"""ToolNode.

strategy.py  draws a node with several tool calls, of which one may fail or go unanswered
clauses.py   checks that each call gets its answer
"""
