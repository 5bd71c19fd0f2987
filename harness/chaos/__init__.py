"""Chaos for an application's own graph. See docs/chaos.md."""
