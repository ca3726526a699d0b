import os
import platform
import sys
from importlib import import_module

from benchmarks.measure import bare_python

NAMES = (
    "host",
    "child",
    "live",
    "relay",
    "history",
    "commands",
    "flagger",
    "reflection",
    "verdicts",
    "authoring",
    "batch",
    "lake",
    "sharing",
    "profile",
    "scale",
)

if __name__ == "__main__":
    print(
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, "
        f"{os.cpu_count()} cores"
    )
    print(f"x = python -I -S -c pass = {bare_python() * 1000:.1f} ms")
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        import_module(f"benchmarks.{name}").main()
