"""Conformance and chaos testing for LangGraph-style graph engines."""
