-- name: list-customers
SELECT * FROM ({rules.customers}) c WHERE customer_id IN :customer_ids;

-- name: list-customers-at
SELECT customer_id FROM customers WHERE address = :address;

-- name: list-mailed
-- The mails that have used up their cycles.
SELECT customer_id, cycle, expected_on, mailed_on FROM mails WHERE customer_id IN :customer_ids AND mailed_on <= :day;

-- name: list-queued
-- The call to date() keeps SQLite from reading all mails through the index of planned_on.
SELECT mail_id, customer_id, address, cycle, arm, approved, planned_on, send_on, expected_on, mailed_on
FROM mails
WHERE state = 'queued' AND {is-real} AND date(planned_on) <= :day;

-- name: list-unsent
SELECT customer_id, cycle, mail_id, planned_on
FROM mails
WHERE customer_id IN :customer_ids AND mailed_on IS NULL AND {is-real};

-- name: list-refusals
-- types: address_refused_on=date
SELECT address, date(max(tried_at)) AS address_refused_on
FROM mails
WHERE address IN :addresses AND state = 'failed' AND planned_on <= :day
GROUP BY address;

-- name: count-planned-before
-- Without those that never went.
SELECT count(*) FROM (
    SELECT 1 FROM mails WHERE planned_on < :day AND {is-real} AND (mailed_on IS NOT NULL OR state = 'queued') LIMIT :most
) planned;

-- name: count-sent-on
SELECT count(*) FROM mails WHERE mailed_on = :day AND state <> 'cancelled';

-- name: list-approvals
SELECT customer_id, cycle, skipped, items FROM approvals WHERE customer_id IN :customer_ids AND expected_on >= :deadline;

-- name: status
SELECT customer_id, state, reason, address, arm, planned_on, send_on, expected_on, attempts, sent_at
FROM mails
WHERE (:any_state OR state = :state)

-- name: list-status
{status} ORDER BY planned_on DESC, customer_id, mail_id;

-- name: list-status-of
{status} AND customer_id = :customer_id ORDER BY planned_on DESC, mail_id;

-- name: find-rehearsed-day
SELECT max(date(planned_on)) AS planned_on FROM mails WHERE state = 'queued' AND rehearsal;
