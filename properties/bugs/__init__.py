"""The catalogue of known bugs: one entry for each cause.

It only groups findings. Clauses convict without it, and no generator reads it.

catalogue.py  collects the entries, which are in the other modules by subject
releases.py   names the engines, and the releases that each entry was tried on
"""
