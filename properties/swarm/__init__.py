"""Every feature mixed with every other. Every suite's clauses judge the result.

strategy.py  draws any graph and client, with most features switched off in any one scenario
features.py  tells which features a history exercised, for the report on their pairs
"""
