BEGIN TRANSACTION;
CREATE TABLE commands (
    number INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, process INTEGER NOT NULL,
    last_step INTEGER NOT NULL, started REAL NOT NULL, ended REAL
, run_key TEXT, run_title TEXT, subject TEXT);
INSERT INTO "commands" VALUES(1,'kodine call',5829,0,1.79852318601889228817e+09,1.7985231860896031856e+09,'93f66ad1cb704035be6181ad56e4d3a7','kodine call run_command','`sed -i s/old/new/ notes.txt; ln -s notes.txt link`');
CREATE TABLE contents (digest TEXT PRIMARY KEY, compressed BLOB NOT NULL);
INSERT INTO "contents" VALUES('117c5d6a0f57e8e25b4b29cfd7db1d73c3c5e5dbf67fbcb33d218bc295c32d25',X'7801CBCF49E1E5020005300157');
CREATE TABLE live_runs (
    key TEXT NOT NULL, journal TEXT NOT NULL, process INTEGER NOT NULL, PRIMARY KEY (journal, key)
);
CREATE TABLE notes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    call TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (run, text)
);
INSERT INTO "notes" VALUES(1,1,'6957e10560714a8a84c4947e1b39957d','left','`sed -i s/old/new/ notes.txt; ln -s notes.txt link` changed link. Links are not recorded.');
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE NOT NULL, owner TEXT,
    title TEXT NOT NULL, updated TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,'93f66ad1cb704035be6181ad56e4d3a7','kodine call','kodine call run_command','2026-12-29T05:46:26.089846+00:00');
CREATE TABLE steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    call TEXT NOT NULL, path BLOB NOT NULL, before TEXT, after TEXT, old_mode INTEGER,
    new_mode INTEGER, new_folders INTEGER NOT NULL
, committed TEXT, was_left INTEGER NOT NULL DEFAULT 0);
INSERT INTO "steps" VALUES(1,1,'6957e10560714a8a84c4947e1b39957d',X'@ROOT_HEX@2F6E6F7465732E747874','117c5d6a0f57e8e25b4b29cfd7db1d73c3c5e5dbf67fbcb33d218bc295c32d25','9f5d1ba48d2fd5c3aaa39bad078e9a929f1d292511f8febc308def37c3840ab2',420,420,0,NULL,0);
CREATE INDEX by_run ON steps (run);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('commands',1);
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('steps',1);
INSERT INTO "sqlite_sequence" VALUES('notes',1);
COMMIT;
PRAGMA user_version = 2;
