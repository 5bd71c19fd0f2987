"""Which failures are retried, how often, and after what wait.

strategy.py      draws small graphs whose nodes, tasks and subgraphs fail under all kinds of policy
attempt_info.py  checks the attempt number, times and ids that a node is told
decisions.py     checks which errors are retried, and how many attempts there are
flow.py          checks retries against predicates, interrupts, resumes and aborts
waits.py         checks backoff, jitter and the warnings

Whether a retry was due, and after how long, is worked out in `shared/checks/retry_rules.py`.
"""
