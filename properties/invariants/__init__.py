"""What any durable engine owes. These clauses judge the scenarios of every suite.

durability.py  checks what the checkpointer holds, and by when
endings.py     checks that a run ends, tells of its failures, and invents none
interrupts.py  checks that each interrupt reaches the caller, and each answer its own interrupt
provenance.py  checks that no write is lost or applied twice, and no work skipped or added
saved_work.py  checks that saved work is not done again
two_runs.py    checks that options and faults do not change the final state
work_done.py   works out which attempts count at each moment, for provenance.py
"""
