"""`python killed.py N ARGUMENT...` runs rematch, and kills it just before its Nth write.

With 0 it prints the count.

Between two writes nothing on disk changes, so a kill at any instant is one of these.
"""

import atexit
import os
import signal
import sqlite3
import sys

from rematch_core.cli import main

fatal = int(sys.argv.pop(1))
writes = 0
connect = sqlite3.connect
write = os.write


def count():
    global writes
    writes += 1
    if writes == fatal:
        os.kill(os.getpid(), signal.SIGKILL)


def audit(event, arguments):
    if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.symlink") or (
        event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    ):
        count()


def traced_connect(*arguments, **options):
    database = connect(*arguments, **options)
    database.set_trace_callback(
        lambda sql: sql.lstrip().upper().startswith(("SELECT", "PRAGMA", "--")) or count()
    )
    return database


def torn_write(descriptor, data):
    if writes + 1 == fatal:
        write(descriptor, data[: len(data) // 2])
    count()
    return write(descriptor, data)


sys.dont_write_bytecode = True
sqlite3.connect = traced_connect
os.write = torn_write
sys.addaudithook(audit)
atexit.register(lambda: print(f"\n{writes}"))
main()
