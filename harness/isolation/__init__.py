"""Keeps users' code from changing anything outside the process by accident. It is no sandbox."""
