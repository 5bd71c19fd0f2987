"""Tests users' reducers against the laws that replay relies on."""
