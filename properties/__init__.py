"""What an engine owes (clauses), what it may vary (profiles), and what provokes it (suites)."""
