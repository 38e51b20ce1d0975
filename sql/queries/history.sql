-- The shop's history as on the morning of a day. :before is that day's midnight.

-- name: list-customer-ids
SELECT customer_id FROM customers
UNION SELECT customer_id FROM order_lines WHERE ordered_at < :before AND customer_id IS NOT NULL GROUP BY customer_id
UNION SELECT customer_id FROM events WHERE occurred_at < :before GROUP BY customer_id
ORDER BY 1;

-- name: list-ordering-customers
-- It does not test for a purchase, so that the index alone can answer it.
SELECT customer_id FROM order_lines WHERE ordered_at < :before AND customer_id IS NOT NULL GROUP BY customer_id ORDER BY 1;

-- name: list-purchases-and-returns
-- The caller cuts off the time of day, which would take SQLite a quarter of the query's time.
-- types: day=datetime
SELECT customer_id, product_id, ordered_at AS day, quantity
FROM order_lines
WHERE customer_id IN :customer_ids AND ordered_at < :before AND ({is-purchase} OR quantity < 0 AND NOT cancelled);

-- name: list-order-days
-- types: day=date
SELECT DISTINCT customer_id, date(ordered_at) AS day
FROM order_lines
WHERE customer_id IN :customer_ids AND ordered_at < :before AND {is-purchase};

-- name: list-events
SELECT customer_id, product_id, action, occurred_at, session_id
FROM events
WHERE customer_id IN :customer_ids AND occurred_at >= :since AND occurred_at < :before;
