"""Pure functions from the logs of trials to findings and advice."""
