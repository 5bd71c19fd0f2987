"""What an engine owes (clauses), what it may vary (profiles), and how to provoke it (strategies)."""
