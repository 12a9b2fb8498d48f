-- Runs and tickets are numbered in the order of their making, for paging. No event but a run's
-- first, or one that touches a ticket, writes to the new indexes.
ALTER TABLE runs RENAME TO old_runs;
CREATE TABLE runs (id TEXT PRIMARY KEY, number INTEGER, actor TEXT, body TEXT) WITHOUT ROWID;
INSERT INTO runs
SELECT id, row_number() OVER (ORDER BY julianday(sound ->> 'started')), sound ->> 'actor', body
FROM (SELECT *, iif(json_valid(body), body, NULL) AS sound FROM old_runs);
DROP TABLE old_runs;
CREATE INDEX runs_in_order ON runs (number, actor);

ALTER TABLE tickets RENAME TO old_tickets;
CREATE TABLE tickets (number INTEGER PRIMARY KEY, id TEXT UNIQUE, live TEXT, digest TEXT, run TEXT, actor TEXT, open_until INTEGER, body TEXT);
INSERT INTO tickets
SELECT NULL, id, live, digest, sound ->> 'run', sound ->> '$.action.actor',
    iif(sound ->> 'status' = 'open', unixepoch(sound ->> 'expires_at'), NULL), body
FROM (SELECT *, iif(json_valid(body), body, NULL) AS sound FROM old_tickets)
ORDER BY sound ->> 'record';
DROP TABLE old_tickets;
CREATE INDEX live_tickets ON tickets (live, digest);
CREATE INDEX tickets_by_run ON tickets (run);
CREATE INDEX open_tickets ON tickets (number, open_until) WHERE open_until IS NOT NULL;

-- Without a rowid, inner pages hold whole rows too, which makes the tree deep and an insert dear.
ALTER TABLE calls RENAME TO old_calls;
CREATE TABLE calls (run TEXT, id TEXT, open INTEGER, body TEXT, PRIMARY KEY (run, open, id));
INSERT INTO calls SELECT * FROM old_calls;
DROP TABLE old_calls;
