-- Postgres's own identifiers of where the data lives.

-- name: find-table
-- pg_restore creates the table anew, and a database made from a template has its own oid.
SELECT oid, CAST(CAST('installation' AS regclass) AS oid) AS table_oid FROM pg_database WHERE datname = current_database();

-- name: may-see-cluster
-- A hosting service may have revoked these.
SELECT has_function_privilege('pg_control_system()', 'execute') AND has_function_privilege('pg_control_checkpoint()', 'execute');

-- name: find-cluster
-- Recovery to a point in time, and the promotion of a standby, start a new timeline.
SELECT system_identifier, timeline_id FROM pg_control_system(), pg_control_checkpoint();
