"""What turns reports into a regression gate: baselines, and the comparison of two runs."""
