"""Watches what the application does by other means than HTTP: files, SQL, programs, functions."""
