"""Facts about a history, and checks on it, that the clauses of several suites need."""
