"""The core's tables.

`journal` and `contents` are the record; the others are indexes and work lists.
"""

from rematch_core.store.database import Schema

CORE = Schema(
    "core",
    [
        [
            "CREATE TABLE machine (id TEXT NOT NULL)",
            "INSERT INTO machine VALUES (lower(hex(randomblob(8))))",
            """CREATE TABLE journal (
                seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, machine TEXT NOT NULL,
                at REAL NOT NULL, entry TEXT NOT NULL, event TEXT NOT NULL, actor TEXT NOT NULL,
                cause TEXT NOT NULL, data TEXT NOT NULL, clock REAL NOT NULL)""",
            "CREATE INDEX journal_by_entry ON journal (entry, clock, id)",
            "CREATE INDEX journal_by_event ON journal (event, entry)",
            """CREATE TRIGGER journal_no_update BEFORE UPDATE ON journal
                WHEN NOT EXISTS (SELECT 1 FROM journal WHERE event = 'erased' AND entry = old.entry)
                BEGIN SELECT RAISE(ABORT, 'append-only'); END""",
            "CREATE TRIGGER journal_no_delete BEFORE DELETE ON journal "
            "BEGIN SELECT RAISE(ABORT, 'append-only'); END",
            """CREATE TABLE contents (
                entry TEXT, revision TEXT, path TEXT, body BLOB,
                PRIMARY KEY (entry, revision, path))""",
            "CREATE TABLE reports (entry TEXT, revision TEXT, report TEXT NOT NULL, "
            "PRIMARY KEY (entry, revision))",
            "CREATE TABLE entries (entry TEXT PRIMARY KEY, name TEXT, branch TEXT, "
            "always_on INTEGER, state TEXT)",
            "CREATE INDEX entries_by_branch ON entries (branch, name)",
            "CREATE TABLE folders (entry TEXT PRIMARY KEY, revision TEXT, path TEXT, "
            "fingerprint TEXT)",
            """CREATE TABLE votes (
                entry TEXT, voter TEXT, thread TEXT, vote TEXT, at REAL, model TEXT, pseudonym TEXT,
                machine TEXT, PRIMARY KEY (entry, pseudonym))""",
            "CREATE INDEX votes_by_time ON votes (entry, at)",
            "CREATE INDEX votes_by_kind ON votes (entry, vote, at)",
            "CREATE TABLE counters (entry TEXT PRIMARY KEY, since REAL, counts TEXT)",
            "CREATE TABLE vacated (path TEXT PRIMARY KEY)",
            "CREATE TABLE bookmarks (step TEXT PRIMARY KEY, seq INTEGER)",
            """CREATE TABLE sessions (
                session TEXT PRIMARY KEY, harness TEXT, branch TEXT, cwd TEXT, transcript TEXT,
                thread TEXT, provider TEXT, model TEXT, started REAL, last REAL, ended INTEGER,
                live INTEGER, offered INTEGER, gap INTEGER, prompts INTEGER, tool_calls INTEGER,
                tool_errors INTEGER, aborts INTEGER, commands INTEGER, size INTEGER)""",
            "CREATE INDEX sessions_by_branch ON sessions (branch, last)",
            "CREATE INDEX sessions_by_thread ON sessions (thread)",
            "CREATE TABLE progress (session TEXT, step TEXT, size INTEGER, "
            "PRIMARY KEY (session, step))",
            """CREATE TABLE redirects (
                record TEXT PRIMARY KEY, session TEXT, branch TEXT, at REAL, score REAL, kind TEXT,
                durable INTEGER, about TEXT, concerns TEXT, lesson TEXT)""",
            "CREATE INDEX redirects_by_session ON redirects (session)",
            "CREATE TABLE readings (session TEXT PRIMARY KEY, size INTEGER, situations TEXT)",
        ]
    ],
)
