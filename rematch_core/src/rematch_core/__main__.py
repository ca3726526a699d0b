import gc


def main() -> None:
    # Imports make many objects and no garbage, so the collector need not walk them, now or at exit.
    gc.disable()
    from rematch_core import cli

    gc.freeze()
    # Nor do rows and records, which commands load by the thousand.
    gc.set_threshold(50_000)
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
