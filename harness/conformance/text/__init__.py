"""Turn reports and clauses into text for people."""
