"""Measurements that are too long or too noisy for CI. The Makefile runs them."""
