SELECT body FROM (
    SELECT 1 AS kind, place, (SELECT body FROM runs WHERE id = wanted.id) AS body
    FROM unnest($1::bytea[]) WITH ORDINALITY wanted (id, place)
    UNION ALL
    SELECT 2, place, coalesce(
        (SELECT body FROM calls WHERE run = wanted.run AND open = 1 AND id = wanted.id),
        (SELECT body FROM calls WHERE run = wanted.run AND open = 0 AND id = wanted.id))
    FROM unnest($2::bytea[], $3::bytea[]) WITH ORDINALITY wanted (run, id, place)
    UNION ALL
    SELECT 3, place, (SELECT 'some' FROM tickets WHERE live = wanted.live LIMIT 1)
    FROM unnest($4::bytea[]) WITH ORDINALITY wanted (live, place)
    UNION ALL
    SELECT 4, 1, (SELECT 'some' FROM notes WHERE scope = '' AND topic = $5 LIMIT 1)
) answers ORDER BY kind, place
