-- Forecasts that are kept from one run to the next.

-- name: holds
method = :method AND made_on <= :day AND expires_on > :day

-- name: list-forecasts
SELECT customer_id, last_order_on, expected_on, send_on, cycle, basis, expires_on
FROM forecasts
WHERE customer_id IN :customer_ids AND {holds};

-- name: list-unforecast
SELECT customer_id, address FROM ({recipients.recipients}) r
WHERE customer_id IN (
    SELECT customer_id FROM customers EXCEPT SELECT customer_id FROM forecasts WHERE {holds} ORDER BY 1
) AND barred IS NULL
ORDER BY customer_id;

-- name: list-unsettled
-- Those whose forecasts can change with no import: by an order or a mail that this morning has not seen.
SELECT customer_id FROM order_lines WHERE customer_id IN :customer_ids AND ordered_at >= :before
UNION
SELECT customer_id FROM mails
WHERE customer_id IN :customer_ids AND {is-real} AND (mailed_on >= :day OR state IN ('queued', 'sending'));

-- name: delete-stale
DELETE FROM forecasts WHERE NOT ({holds});
