"""The tables of `changes.db`, as format 1 and the migrations from there."""

FORMAT_VERSION = 2

TABLES = """
CREATE TABLE IF NOT EXISTS runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE NOT NULL, owner TEXT,
    title TEXT NOT NULL, updated TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    call TEXT NOT NULL, path BLOB NOT NULL, before TEXT, after TEXT, old_mode INTEGER,
    new_mode INTEGER, new_folders INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS by_run ON steps (run);
CREATE TABLE IF NOT EXISTS commands (
    number INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, process INTEGER NOT NULL,
    last_step INTEGER NOT NULL, started REAL NOT NULL, ended REAL
);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, compressed BLOB NOT NULL);
"""

MIGRATIONS = {
    2: """
ALTER TABLE steps ADD COLUMN committed TEXT;
ALTER TABLE steps ADD COLUMN was_left INTEGER NOT NULL DEFAULT 0;
ALTER TABLE commands ADD COLUMN run_key TEXT;
ALTER TABLE commands ADD COLUMN run_title TEXT;
ALTER TABLE commands ADD COLUMN subject TEXT;
CREATE TABLE notes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    call TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (run, text)
);
CREATE TABLE live_runs (
    key TEXT NOT NULL, journal TEXT NOT NULL, process INTEGER NOT NULL, PRIMARY KEY (journal, key)
);
"""
}
