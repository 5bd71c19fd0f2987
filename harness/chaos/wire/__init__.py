"""A simulated network under the real HTTP clients, and a guard on the real one."""
