"""How many of mutmut's mutants the suites and the tests kill. `make mutation` runs it."""
