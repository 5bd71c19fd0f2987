"""The front door: it hands the properties to the harness, and shows what comes back."""

import sys

_REPORTING = ("run", "chaos", "reducers")


def main() -> None:
    from .interruption import INTERRUPTION

    def command() -> None:
        from .app import main

        main()

    # First of all, since the imports alone take long enough for a job to be cancelled.
    owes_report = any(name in _REPORTING for name in sys.argv[1:2])
    sys.exit(INTERRUPTION.around(command, owes_report))
