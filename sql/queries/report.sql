-- What became of the mails that fell due on :since or later. Rehearsals count for nothing.

-- name: is-counted
-- Of mails. Earlier ones that belong to an experiment count too, since they say when an address joined it.
(planned_on >= :since OR holdout_share + newsletter_share + variant_share > 0) AND {is-real}

-- name: list-mails
SELECT mail_id, customer_id, address, arm, holdout_share, newsletter_share, variant_share, planned_on, state, mailed_on
FROM mails
WHERE {is-counted};

-- name: count-deliveries
-- types: tried=bool, expired=bool, mails=int
SELECT send_on, state, reason, attempts > 0 AS tried, state = 'cancelled' AND coalesce(reason, '') = :too_late AS expired,
       approved, count(*) AS mails
FROM mails
WHERE (planned_on >= :since OR state = 'queued') AND send_on <= :today AND arm <> 'holdout' AND {is-real}
GROUP BY 1, 2, 3, 4, 5, 6;

-- name: find-last-planned-day
SELECT planned_on FROM mails WHERE {is-real} ORDER BY planned_on DESC LIMIT 1;

-- name: list-other-records
-- The customer records that have a mail's address, beside the one that it was for.
SELECT c.customer_id, m.mail_id, m.planned_on
FROM mails m JOIN customers c ON c.address = m.address AND c.customer_id <> m.customer_id
WHERE {is-counted};

-- name: list-clicks
SELECT c.mail_id, c.slot, c.clicked_at
FROM clicks c JOIN mails m ON m.mail_id = c.mail_id
WHERE NOT c.scanner AND m.planned_on >= :since AND {is-real};

-- name: list-notices
SELECT DISTINCT n.mail_id, n.verdict
FROM notices n JOIN mails m ON m.mail_id = n.mail_id
WHERE m.planned_on >= :since AND {is-real};

-- name: price
-- Of the order line l. One that names no currency is in the shop's, and one in another currency earns nothing.
CASE WHEN l.currency <> :currency THEN 0 ELSE coalesce(
    l.unit_price,
    (SELECT CASE WHEN p.currency <> :currency THEN 0 ELSE p.price END FROM products p WHERE p.product_id = l.product_id),
    0
) END

-- name: list-lines
SELECT customer_id, order_id, product_id, ordered_at, quantity, {price} AS unit_price
FROM order_lines l
WHERE customer_id IN :customer_ids AND ordered_at >= :since AND ordered_at < :before AND NOT cancelled;

-- name: list-orders
-- types: revenue=float, has_return=bool
-- The days are in HAVING, so that the lines are read once in the order of their key, with no sort.
SELECT min(customer_id) AS customer_id, min(ordered_at) FILTER (WHERE quantity > 0) AS ordered_at,
       sum(quantity * {price}) FILTER (WHERE quantity > 0) AS revenue, min(quantity) < 0 AS has_return
FROM order_lines l
WHERE NOT cancelled
GROUP BY order_id
HAVING max(ordered_at) >= :since AND min(ordered_at) < :before AND min(customer_id) IS NOT NULL;

-- name: count-currencies
-- types: lines=int
-- Filtered by day afterwards, because a scan is faster than going through a year of the index.
SELECT currency, count(*) FILTER (WHERE ordered_at >= :since) AS lines
FROM order_lines
WHERE currency IS NOT NULL AND {is-purchase}
GROUP BY currency
HAVING max(ordered_at) >= :since;

-- name: list-items
SELECT mail_id, items FROM mails WHERE mail_id BETWEEN :first AND :last AND state IN ('sent', 'unknown');

-- name: list-families
-- types: family=text
SELECT product_id, coalesce(parent_id, product_id) AS family, title FROM products ORDER BY product_id;

-- name: list-models
SELECT kind, as_of, due_on, score, metrics FROM models WHERE as_of <= :day ORDER BY kind, as_of, due_on;
