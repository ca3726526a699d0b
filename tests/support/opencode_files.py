"""OpenCode's database, with only the columns that are read."""

import json
import sqlite3
from contextlib import closing

SCHEMA = """
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, version, time_created, time_updated);
CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
CREATE TABLE event (data);
CREATE TABLE credential (data);
"""


def store(database, *sessions):
    for info, messages in (item.values() for item in sessions):
        name = info["id"]
        created = info["time"]["created"]
        row = (name, info["parentID"], info["directory"], "1.19.5", created, created)
        database.execute("REPLACE INTO session VALUES (?, ?, ?, ?, ?, ?)", row)
        for number, message in enumerate(messages):
            key = f"msg_{name}{number:03}"
            time = message["info"]["time"]
            row = (key, name, time["created"], max(time.values()), json.dumps(message["info"]))
            database.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
            for index, part in enumerate(message["parts"]):
                database.execute(
                    "REPLACE INTO part VALUES (?, ?, ?, ?)",
                    (f"{key}{index}", key, name, json.dumps(part)),
                )
    database.commit()


def write_database(path, *sessions):
    path.parent.mkdir(parents=True, exist_ok=True)
    schema = "" if path.exists() else SCHEMA
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {schema}")
        store(database, *sessions)
    return path
