-- name: find-latest
SELECT kind, inputs, as_of, window_start, due_on, payload, score, metrics
FROM models
WHERE kind = :kind AND parameters = :parameters AND as_of <= :day
ORDER BY as_of DESC
LIMIT 1;

-- name: find-cached
SELECT payload FROM cache WHERE name = :name AND fingerprint = :fingerprint;
