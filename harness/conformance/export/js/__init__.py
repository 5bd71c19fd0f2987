"""Write a plan as a script for LangGraph JS."""
