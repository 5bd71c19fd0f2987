"""The user's code: what a SPEC names, the graph that it gives, and one view of that graph."""
