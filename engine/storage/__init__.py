"""Savers, and the encoding of what they store."""
