"""What a graph is called with, where the user does not say: its input, context and config."""
