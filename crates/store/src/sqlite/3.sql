-- The journal that was last folded in, and how far. An older seamgate, which would pass over a journal, now refuses the store.
CREATE TABLE folded (only INTEGER PRIMARY KEY, generation INTEGER, position INTEGER);
-- A process of format 2 that is still running knows no journal. This makes its next write fail.
ALTER TABLE records ADD COLUMN unused;
