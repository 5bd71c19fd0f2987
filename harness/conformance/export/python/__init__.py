"""Write a reproduction as a script for LangGraph Python."""
