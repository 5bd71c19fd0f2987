"""Scenarios, histories and clauses as plain data. Nothing here runs an engine."""
