-- Pieces of content, compressed, by the digest of each.
CREATE TABLE chunks (id BLOB UNIQUE, data BLOB);
-- Content of several pieces: their ids, one after the other.
CREATE TABLE lists (id BLOB UNIQUE, chunks BLOB);
-- The files as they were last seen.
CREATE TABLE entries (folder BLOB, name BLOB, content BLOB, is_agents INTEGER, body BLOB, PRIMARY KEY (folder, name)) WITHOUT ROWID;
CREATE INDEX entries_by_content ON entries (content) WHERE content IS NOT NULL;
CREATE TABLE repositories (top TEXT PRIMARY KEY, common TEXT, tips BLOB, unpushed BLOB);
-- The paths outside the project that its code names.
CREATE TABLE mentions (file BLOB, path TEXT, PRIMARY KEY (file, path)) WITHOUT ROWID;
-- Numbered by their latest change.
CREATE TABLE actions (number INTEGER PRIMARY KEY, id TEXT UNIQUE, until INTEGER, has_run INTEGER, body TEXT);
CREATE TABLE changes (action TEXT, path BLOB, is_shared INTEGER, before BLOB, after BLOB, history BLOB, body BLOB, PRIMARY KEY (action, path)) WITHOUT ROWID;
