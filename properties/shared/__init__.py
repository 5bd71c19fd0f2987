"""What several suites use: `generators/` for their strategies, `checks/` for their clauses."""
