"""The LangGraph JS adapter. Its modules are package data; `langgraph_js.py` starts them."""
