"""The process behind the `audit` command."""

import gc
import sys


def run() -> None:
    # Collecting after every 700 new objects is a sixth of a quick audit, which makes next to no garbage.
    gc.set_threshold(300_000)
    try:
        from auditor.cli import main

        status = main()
    except KeyboardInterrupt:
        status = 130
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
