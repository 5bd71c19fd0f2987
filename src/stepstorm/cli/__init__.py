"""The front door: it hands the properties to the harness, and shows what comes back."""


def main() -> None:
    from .app import main

    main()
