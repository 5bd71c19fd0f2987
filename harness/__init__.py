"""Everything that runs a scenario and reports on it."""
