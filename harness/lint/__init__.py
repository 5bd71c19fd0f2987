"""What the structure of a graph shows, without running a node."""
