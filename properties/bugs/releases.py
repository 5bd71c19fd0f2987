"""The engines in the catalogue, the releases that its entries were tried on, and their trackers."""

PYTHON, JS = "langgraph", "langgraph-js"

RELEASES = {PYTHON: ("1.2.0", "1.2.11", "1.3.6"), JS: ("1.4.0", "1.4.8", "1.7.5")}
"""Oldest first."""

PYTHON_REPO = "https://github.com/langchain-ai/langgraph"
JS_REPO = "https://github.com/langchain-ai/langgraphjs"
