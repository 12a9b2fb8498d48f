-- The journal that was last folded in. An older seamgate, which would pass over a journal, now refuses the store.
CREATE TABLE folded (only INTEGER PRIMARY KEY, generation INTEGER);
