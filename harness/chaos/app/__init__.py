"""Finds, loads and watches the user's graph, without editing it."""
