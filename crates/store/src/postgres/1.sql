-- Names are bytes: an agent's may hold a NUL, and they must sort alike under every locale.
CREATE TABLE format (number bigint NOT NULL);
INSERT INTO format VALUES (0);

CREATE TABLE records (seq bigint PRIMARY KEY, time bigint NOT NULL, run bytea NOT NULL, body text COLLATE "C" NOT NULL, hash bytea NOT NULL);
CREATE INDEX records_by_run ON records (substr(run, 1, 256), seq);

-- Records that are committed, until they are moved into the chain.
CREATE TABLE unsealed (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, time bigint NOT NULL, run bytea NOT NULL, body text NOT NULL, opens bytea)
WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE TABLE openings (ticket bytea PRIMARY KEY, record bigint NOT NULL);

CREATE TABLE runs (id bytea PRIMARY KEY, number bigint GENERATED ALWAYS AS IDENTITY, actor bytea, body text NOT NULL) WITH (fillfactor = 80);
CREATE INDEX runs_in_order ON runs (number, actor);

CREATE TABLE calls (run bytea, id bytea, open bigint, body text NOT NULL, PRIMARY KEY (run, open, id));

CREATE TABLE tickets (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id bytea UNIQUE NOT NULL, live bytea, digest bytea NOT NULL, run bytea NOT NULL, actor bytea, open_until bigint, body text NOT NULL);
CREATE INDEX live_tickets ON tickets (live, digest) WHERE live IS NOT NULL;
CREATE INDEX tickets_by_run ON tickets (run, number);
CREATE INDEX open_tickets ON tickets (number, open_until) WHERE open_until IS NOT NULL;

CREATE TABLE charges (counter bytea, time bigint, id bytea, amount text NOT NULL, PRIMARY KEY (counter, time, id));

CREATE TABLE notes (scope bytea, topic bigint, key bytea, body text NOT NULL, name bytea NOT NULL, PRIMARY KEY (scope, topic, key));
