"""Starts and watches the user's graph, without editing it."""
