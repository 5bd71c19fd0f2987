"""Hypothesis strategies for scenarios, one module for each suite."""
