"""Stored histories, and what each clause says of them today. See README.md in this folder."""
