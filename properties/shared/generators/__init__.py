"""Parts of scenarios, for several suites. `choices.py` ties them to Hypothesis."""
