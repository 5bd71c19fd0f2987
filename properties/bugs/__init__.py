"""The catalogue of known bugs: one entry for each cause.

It only groups findings. Clauses convict without it, and no generator reads it.

catalogue.py        collects the entries
triggers.py         has the predicates that triggers share
asking.py           has those on interrupts and their answers
exposure.py         says which nodes of a user's graph can meet each bug, for `lint`
releases.py         names the releases that each entry was tried on
versions.py         tells which bugs any other release has

The entries, each beside its trigger:

answers.py          an answer reaches another question
checkpointing.py    a checkpointer's error is lost, or too much is saved or cached
concurrency.py      tasks wait for a slot
durability.py       a mode of durability saves wrongly, or too late
handlers.py         error handlers
lost_answers.py     a later resume lacks what an earlier one brought
parent_commands.py  a subgraph's Command for its parent
pauses.py           a drain, a breakpoint or a task's pause meets other work
policies.py         which errors reach a retry policy or a handler
questions.py        the caller is told of the wrong interrupts
resumed_work.py     finished work runs again on resume
retry_counters.py   a retry goes on counting its subgraphs, tasks or interrupts
routing.py          edges, routers and joins
stops.py            work is stopped by an abort, a timeout or a failure
"""
