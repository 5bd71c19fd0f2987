"""What an engine owes (clauses), what provokes it (strategies), and what it may vary (profiles).

Each suite is a folder, whose `__init__.py` says what is drawn and checked there.
"""
