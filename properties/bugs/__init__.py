"""The catalogue of known bugs: one entry for each cause.

It only groups findings. Clauses convict without it, and no generator reads it.

catalogue.py  collects the entries, which are in the modules that are not named here, by subject
triggers.py   has the predicates that triggers share, and `asking.py` those on interrupts
exposure.py   says which nodes of a user's graph can meet each bug, for `lint`
releases.py   names the releases that each entry was tried on; `versions.py` judges the others
"""
