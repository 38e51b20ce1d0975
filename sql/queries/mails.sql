-- name: list-cycles
SELECT customer_id, cycle FROM mails WHERE customer_id IN :customer_ids AND planned_on <= :day AND {is-real};

-- name: list-open-addresses
SELECT address FROM mails WHERE state IN ('queued', 'sending') AND {is-real} AND planned_on <= :day;

-- name: list-last-mails
SELECT customer_id, mailed_on, expected_on, cycle
FROM (
    SELECT customer_id, mailed_on, expected_on, cycle,
           row_number() OVER (PARTITION BY customer_id ORDER BY mailed_on DESC, mail_id DESC) AS place
    FROM mails
    WHERE customer_id IN :customer_ids AND mailed_on <= :day
) ranked
WHERE place = 1;

-- name: list-status
SELECT customer_id, state, reason, address, arm, planned_on, expected_on, attempts, sent_at
FROM mails
WHERE (:any_state OR state = :state) AND (:anyone OR customer_id = :customer_id)
ORDER BY planned_on DESC, customer_id, mail_id;

-- name: find-rehearsed-day
SELECT max(planned_on) AS planned_on FROM mails WHERE state = 'queued' AND rehearsal;
