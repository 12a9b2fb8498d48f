CREATE TABLE records (seq INTEGER PRIMARY KEY, time INTEGER, run TEXT, body TEXT, hash BLOB);
CREATE INDEX records_by_run ON records (run);
CREATE TABLE runs (id TEXT PRIMARY KEY, body TEXT) WITHOUT ROWID;
CREATE TABLE calls (run TEXT, id TEXT, open INTEGER, body TEXT, PRIMARY KEY (run, open, id)) WITHOUT ROWID;
CREATE TABLE tickets (id TEXT PRIMARY KEY, live TEXT, digest TEXT, body TEXT);
CREATE INDEX live_tickets ON tickets (live, digest);
CREATE TABLE charges (counter TEXT, time INTEGER, id TEXT, amount TEXT, PRIMARY KEY (counter, time, id)) WITHOUT ROWID;
CREATE TABLE notes (scope TEXT, topic INTEGER, key TEXT, body TEXT, PRIMARY KEY (scope, topic, key)) WITHOUT ROWID;
