"""For each module of clauses, a module whose CASES are histories that they must reject."""
