"""Faults to inject: slow APIs, HTTP errors, aborts, crashes, and slow or failing checkpointers."""
