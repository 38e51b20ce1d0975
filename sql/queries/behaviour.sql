-- Who has ordered or browsed, as on the morning of a day. :before is that day's midnight.

-- name: list-browsers
-- Days are compared, so that SQLite reads the key in order and not each event through the index of times.
SELECT customer_id
FROM events
WHERE date(occurred_at) >= date(:since) AND date(occurred_at) < date(:before) AND action <> 'purchase'
GROUP BY customer_id;

-- name: count-looks
SELECT count(*) FROM events
WHERE customer_id = :customer_id AND occurred_at >= :since AND occurred_at < :before AND action <> 'purchase';

-- name: list-activity
SELECT customer_id, product_id, action, occurred_at, session_id
FROM events
WHERE customer_id IN :customer_ids AND occurred_at < :before AND (occurred_at >= :since OR action = 'purchase')
UNION ALL
SELECT customer_id, product_id, 'purchase', ordered_at, NULL
FROM order_lines
WHERE ordered_at < :before AND {is-purchase} AND customer_id IN (
    SELECT customer_id FROM events WHERE customer_id IN :customer_ids AND occurred_at >= :since AND occurred_at < :before
);

-- name: find-last-active-day
-- types: day=date
SELECT date(max(latest)) AS day
FROM (
    SELECT max(ordered_at) AS latest FROM order_lines WHERE ordered_at < :before
    UNION ALL
    SELECT max(occurred_at) FROM events WHERE occurred_at < :before
) both_kinds;
